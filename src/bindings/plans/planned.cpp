// numetal._core.planned: a decorator that replays a function's launches without calling it.
#include "bindings/plans/planned.h"

#include <Python.h>
#include <structmember.h>

#include "bindings/elements.h"
#include "bindings/graph/calls.h"
#include "bindings/plans/general_plan.h"
#include "bindings/plans/recording.h"

namespace numetal::bindings {
namespace {

// For each function. It bounds the memory of a program whose shapes never repeat. Untuned.
constexpr size_t kMaxPlans = 512;

// What a function promises about itself. _runtime/plans.py explains each.
enum class Promise { none, elementwise, reduction, getitem, setitem, evaluate };

struct Plans {
  RecentCache<Plan> exact{kMaxPlans};
  RecentCache<GeneralPlan> general{kMaxPlans};
};

struct Planned {
  vectorcallfunc vectorcall;
  PyObject* attributes;
  PyObject* function;
  Plans* plans;
  Promise promise;
};

using PlannedBox = Box<Planned>;

// A library that limits its operands, as MPS does, also limits where they may start.
bool depends_on_offsets(const Plan& plan) {
  return std::any_of(plan.steps.begin(), plan.steps.end(), [](const Plan::Step& step) {
    const auto* library = std::get_if<Plan::LibraryStep>(&step.action);
    return library && library->device->traits().matrix_bytes_limit;
  });
}

Key with_offsets(const Arguments& arguments) {
  Key key = arguments.key;
  for (PyObject* array : arguments.arrays) key.put(ArrayBox::of(array).layout->offset);
  return key;
}

class PlannedCall {
 public:
  PlannedCall(Planned& planned, PyObject* const* args, size_t flags, PyObject* names)
      : planned_(planned),
        values_(args, PyVectorcall_NARGS(flags) + (names ? PyTuple_GET_SIZE(names) : 0)),
        flags_(flags),
        names_(names) {}

  py::object call_python() const {
    return steal(PyObject_Vectorcall(planned_.function, values_.data(), flags_, names_));
  }

  // Tries the most general plan first, and then those that depend on more of the arguments.
  py::object run(Generality widest) const {
    for (Generality generality = widest; generality != Generality::any_offset;) {
      const Arguments arguments(values_, names_, generality);
      if (!arguments.usable) break;
      if (const auto plan = planned_.plans->general.find(arguments.key)) {
        py::object result = plan->replay(arguments);
        if (result) return result;
        break;
      }
      generality = arguments.numbers.empty() ? Generality::any_offset : Generality::any_layout;
    }
    const Arguments arguments(values_, names_, Generality::any_offset);
    if (!arguments.usable) return call_python();
    auto plan = planned_.plans->exact.find(arguments.key);
    if (!plan) plan = planned_.plans->exact.find(with_offsets(arguments));
    if (plan) return plan->replay(arguments.arrays);
    return record(arguments, widest);
  }

 private:
  py::object record(const Arguments& exact, Generality widest) const {
    // The keys are made first, since the function or another thread may change what they show.
    std::vector<Arguments> wider;
    if (widest != Generality::any_offset) wider.emplace_back(values_, names_, widest);
    if (widest == Generality::any_number && !wider[0].numbers.empty()) {
      wider.emplace_back(values_, names_, Generality::any_layout);
    }
    const uint64_t changes = default_float_changes;
    Recording recording(exact.arrays);
    py::object result = call_python();
    auto plan = recording.finish(result, {exact.objects.begin(), exact.objects.end()});
    if (!plan || changes != default_float_changes) return result;
    for (const Arguments& arguments : wider) {
      auto general = arguments.usable ? GeneralPlan::from(plan, arguments) : nullptr;
      if (!general) continue;
      planned_.plans->general.insert(arguments.key, std::move(general));
      return result;
    }
    planned_.plans->exact.insert(depends_on_offsets(*plan) ? with_offsets(exact) : exact.key, plan);
    return result;
  }

  Planned& planned_;
  std::span<PyObject* const> values_;
  size_t flags_;
  PyObject* names_;
};

// `array[key] = value` with a basic key is `view[...] = value`, for which one plan serves any view.
py::object assign_to_view(Planned& planned, const Array& array, PyObject* key, PyObject* value) {
  LayoutPtr layout = select_view(*array.layout, key).layout;
  if (!layout) return {};
  if (Py_TYPE(value) == ArrayBox::concrete && layout->writable()) {
    // `a[key] += b` ends by assigning the view to itself.
    const Array& source = ArrayBox::of(value);
    const Layout& same = *source.layout;
    if (&*source.contents == &*array.contents && same.offset == layout->offset &&
        same.dtype.is(layout->dtype) && same.shape == layout->shape &&
        same.strides == layout->strides) {
      return py::none();
    }
  }
  const py::object view = ArrayBox::make({array.contents, std::move(layout)});
  PyObject* const args[] = {view.ptr(), Py_Ellipsis, value};
  return PlannedCall(planned, args, std::size(args), nullptr).run(Generality::any_number);
}

py::object call(Planned& planned, PyObject* const* args, size_t flags, PyObject* names) {
  const PlannedCall call(planned, args, flags, names);
  if (plan_suspensions > 0) return call.call_python();
  const Promise promise = planned.promise;
  if (promise == Promise::elementwise) return call.run(Generality::any_number);
  if (promise == Promise::reduction) return call.run(Generality::any_layout);
  const size_t count = names ? 0 : PyVectorcall_NARGS(flags);
  if (promise == Promise::evaluate && !names) {
    evaluate_arrays({args, count});
    return py::none();
  }
  py::object result;
  if (promise == Promise::getitem && count == 2 && ArrayBox::holds(args[0])) {
    result = read_selection(args[0], args[1]);
  } else if (promise == Promise::setitem && count == 3 && ArrayBox::holds(args[0])) {
    result = assign_to_view(planned, ArrayBox::of(args[0]), args[1], args[2]);
  }
  return result ? result : call.run(Generality::any_offset);
}

Promise promise_named(std::string_view name) {
  constexpr std::string_view kNames[] = {"",        "elementwise", "reduction",
                                         "getitem", "setitem",     "evaluate"};
  const auto found = std::find(std::begin(kNames), std::end(kNames), name);
  if (found == std::end(kNames)) throw py::value_error("no such promise");
  return static_cast<Promise>(found - kNames);
}

PyObject* vectorcall(PyObject* self, PyObject* const* args, size_t flags, PyObject* names) {
  return guarded([&] { return call(PlannedBox::of(self), args, flags, names); });
}

PyObject* construct(PyTypeObject* type, PyObject* args, PyObject*) {
  PyObject* function;
  const char* name = "";
  if (!PyArg_ParseTuple(args, "O|s:planned", &function, &name)) return nullptr;
  // Before Python 3.12, a subclass does not inherit the vectorcall flag.
  if (type->tp_call == &PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  return guarded([&] {
    const Promise promise = promise_named(name);
    py::object self =
        PlannedBox::make({&vectorcall, nullptr, Py_NewRef(function), new Plans, promise}, type);
    py::module_::import("functools").attr("update_wrapper")(self, borrow(function));
    return self;
  });
}

void deallocate(PyObject* self) {
  Planned& planned = PlannedBox::of(self);
  Py_XDECREF(planned.attributes);
  Py_DECREF(planned.function);
  delete planned.plans;
  PlannedBox::deallocate(self);
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject*) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* represent(PyObject* self) { return PyObject_Repr(PlannedBox::of(self).function); }

// Pickled by name, as a function is.
PyObject* reduce(PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); }

}  // namespace

void bind_planned(py::module_& module) {
  constexpr size_t start = offsetof(PlannedBox, value);
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, start + offsetof(Planned, vectorcall), READONLY,
       nullptr},
      {"__dictoffset__", T_PYSSIZET, start + offsetof(Planned, attributes), READONLY, nullptr},
      {},
  };
  static PyGetSetDef attributes[] = {
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}, {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  // help() and error messages show the name of the type, and to users these are functions.
  module.attr("planned") = PlannedBox::define(
      module, "PlannedFunction", "numetal.function",
      {{Py_tp_new, reinterpret_cast<void*>(&construct)},
       {Py_tp_call, reinterpret_cast<void*>(&PyVectorcall_Call)},
       {Py_tp_descr_get, reinterpret_cast<void*>(&bind_to_instance)},
       {Py_tp_repr, reinterpret_cast<void*>(&represent)},
       {Py_tp_members, members},
       {Py_tp_getset, attributes},
       {Py_tp_methods, methods}},
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE,
      &deallocate);
  module.def("suspend_plans", [](bool suspend) { plan_suspensions += suspend ? 1 : -1; });
  module.def("default_is_double", &default_is_double);
  module.def("set_default_is_double",
             [](bool is_double) { default_float_changes += is_double != default_is_double(); });
}

}  // namespace numetal::bindings
