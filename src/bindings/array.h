// The native half of numetal.Array: a layout over some contents.
#pragma once

#include "bindings/graph/contents.h"

namespace numetal::bindings {

// Holds the buffers of a launch's arguments, which another thread could replace while it waits.
using KeptBuffers = InlineVector<std::shared_ptr<Buffer>, 6>;

struct Array {
  // Evaluates it if it is pending.
  BufferView span(KeptBuffers& kept) const {
    return {kept.push_back(contents->buffer()).get(), static_cast<size_t>(layout->begin),
            layout->span_bytes()};
  }
  Operand operand() const { return {contents.shared(), layout}; }

  Handle contents;
  LayoutPtr layout;
  py::object base = {};  // For a view, the array that its contents were made for.
  PyObject* weak_references = nullptr;
  // Those that it had before its shape or flags were set, which a waiting call may still be using.
  std::vector<LayoutPtr> former_layouts = {};
};

using ArrayBox = Box<Array>;

// Many functions return a view of the whole of an array that only they have seen. It is no view to
// their caller.
inline bool owns_contents(const Array& array) {
  if (!array.base) return true;
  const Layout &own = *array.layout, &whole = *ArrayBox::of(array.base).layout;
  return array.base.ref_count() == 1 && own.writable() &&
         own.size * own.itemsize == whole.size * whole.itemsize;
}

inline py::object make_view(py::handle of, LayoutPtr layout) {
  Array& array = ArrayBox::of(of);
  if (owns_contents(array)) array.base = {};
  return ArrayBox::make(
      {array.contents, std::move(layout), array.base ? array.base : borrow(of.ptr())});
}

}  // namespace numetal::bindings
