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
  PyObject* weak_references = nullptr;
};

using ArrayBox = Box<Array>;

}  // namespace numetal::bindings
