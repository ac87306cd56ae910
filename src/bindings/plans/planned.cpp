// numetal._core.planned: a decorator that replays a function's launches without calling it.
#include "bindings/plans/planned.h"

#include <Python.h>
#include <structmember.h>

#include <cmath>
#include <limits>
#include <unordered_map>

#include "bindings/plans/recording.h"

namespace numetal::bindings {
namespace {

// For each function. It bounds the memory of a program whose shapes never repeat. Untuned.
constexpr size_t kMaxPlans = 512;
// A call with deeper or longer sequences is not planned, which bounds the time to build a key. 64
// is NumPy's limit on axes, so any shape fits. The depth is an estimate.
constexpr int kMaxNesting = 4;
constexpr Py_ssize_t kMaxSequence = 64;

PyTypeObject* dtype_type = nullptr;
PyTypeObject* numpy_number_type = nullptr;

// How often set_default_float has changed the default, which is float64 while this is odd.
uint64_t default_float_changes = 0;

bool default_is_double() { return default_float_changes % 2 != 0; }

// Everything about a call that its launches may depend on.
class Key {
 public:
  // False for a value that cannot be part of a key, such as an ndarray.
  bool add(PyObject* value, int depth = 0) {
    if (ArrayBox::holds(value)) {
      // Another thread could drop it from its list while this call waits.
      if (depth > 0) nested_operands_.push_back(borrow(value));
      return add_array(value);
    }
    put(Py_TYPE(value));
    if (PyFloat_CheckExact(value)) return put(PyFloat_AS_DOUBLE(value));
    if (PyLong_CheckExact(value)) {
      int overflow;
      return put(PyLong_AsLongLongAndOverflow(value, &overflow)) && !overflow;
    }
    if (value == Py_None || value == Py_Ellipsis || PyBool_Check(value)) return put(value);
    if (PyUnicode_CheckExact(value)) {
      const Py_ssize_t bytes = PyUnicode_GET_LENGTH(value) * PyUnicode_KIND(value);
      return put(PyUnicode_KIND(value)) && put_bytes(PyUnicode_DATA(value), bytes);
    }
    if (PyTuple_CheckExact(value) || PyList_CheckExact(value)) {
      const Py_ssize_t size = PySequence_Fast_GET_SIZE(value);
      return size <= kMaxSequence && put(size) &&
             add_all({PySequence_Fast_ITEMS(value), static_cast<size_t>(size)}, depth + 1);
    }
    if (PySlice_Check(value)) {
      const auto* slice = reinterpret_cast<PySliceObject*>(value);
      PyObject* const parts[] = {slice->start, slice->stop, slice->step};
      return add_all(parts, depth + 1);
    }
    if (PyComplex_CheckExact(value)) return put(PyComplex_AsCComplex(value));
    if (PyType_Check(value) || PyObject_TypeCheck(value, dtype_type)) {
      objects.push_back(borrow(value));
      return put(value);
    }
    if (PyObject_TypeCheck(value, numpy_number_type)) {
      const py::buffer_info number = py::reinterpret_borrow<py::buffer>(value).request();
      return put_bytes(number.ptr, number.itemsize * number.size);
    }
    return false;
  }

  bool add_all(std::span<PyObject* const> values, int depth = 0) {
    if (depth > kMaxNesting) return false;
    for (PyObject* value : values) {
      if (!add(value, depth)) return false;
    }
    return true;
  }

  std::string bytes;
  std::vector<PyObject*> operands;
  std::vector<py::object> objects;

 private:
  bool add_array(PyObject* value) {
    const Array& array = ArrayBox::of(value);
    const auto first_where = [&](auto same) {
      return std::find_if(operands.begin(), operands.end(), same) - operands.begin();
    };
    const intptr_t header[] = {
        reinterpret_cast<intptr_t>(&array.buffer->device),
        static_cast<intptr_t>(array.buffer->storage),
        array.buffer->writable_views.empty(),  // Masked stores differ under a writable view.
        first_where([&](PyObject* other) { return ArrayBox::of(other).buffer == array.buffer; }),
        first_where([&](PyObject* other) { return other == value; }),
    };
    put(header);
    bytes += array.layout->key;
    operands.push_back(value);
    // Two adopted arrays can overlap in ways that the key does not show.
    return !array.buffer->wrapped();
  }

  template <class T>
  bool put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    return true;
  }

  bool put_bytes(const void* data, size_t size) {
    put(size);
    bytes.append(static_cast<const char*>(data), size);
    return true;
  }

  std::vector<py::object> nested_operands_;
};

using Plans = std::unordered_map<std::string, std::shared_ptr<Plan>>;

struct Planned {
  vectorcallfunc vectorcall;
  PyObject* attributes;
  PyObject* function;
  Plans* plans;
  bool any_scalar;  // One plan serves function(array, number) for any ordinary number.
};

using PlannedBox = Box<Planned>;

// The Python number in `array + number`, if NumPy would simply round it to the array's float32.
// Otherwise zero.
float plain_float32(PyObject* array, PyObject* number) {
  if (!ArrayBox::holds(array)) return 0;
  double value = 0;
  int overflow = 0;
  if (PyFloat_CheckExact(number)) value = PyFloat_AS_DOUBLE(number);
  if (PyLong_CheckExact(number)) value = double(PyLong_AsLongLongAndOverflow(number, &overflow));
  if (overflow || !(std::fabs(value) >= std::numeric_limits<float>::min() &&
                    std::fabs(value) <= std::numeric_limits<float>::max()))
    return 0;
  if (ArrayBox::of(array).layout->dtype.char_() != 'f') return 0;
  return static_cast<float>(value);
}

py::object call(Planned& planned, PyObject* const* args, size_t flags, PyObject* names) {
  const auto call_python = [&] {
    return steal(PyObject_Vectorcall(planned.function, args, flags, names));
  };
  if (plan_suspensions > 0) return call_python();
  size_t count = PyVectorcall_NARGS(flags) + (names ? PyTuple_GET_SIZE(names) : 0);
  const float scalar =
      planned.any_scalar && count == 2 && !names ? plain_float32(args[0], args[1]) : 0;
  Key key;
  // Room for a few arrays of a few axes each, so that a typical key grows no further.
  key.bytes.reserve(384);
  key.operands.reserve(4);
  // Keeps f(a, x=1) apart from f(a, 1, ("x",)), and a plan for any scalar apart from f(a).
  key.bytes += scalar != 0 ? 's' : names ? 'k' : 'p';
  key.bytes += default_is_double() ? 'd' : 'f';
  if (scalar != 0) count = 1;
  if (!key.add_all({args, count}) || (names && !key.add(names)) || key.operands.empty()) {
    return call_python();
  }

  if (const auto found = planned.plans->find(key.bytes); found != planned.plans->end()) {
    const std::shared_ptr<Plan> plan = found->second;
    return plan->replay(key.operands, scalar);
  }
  const uint64_t changes = default_float_changes;
  Recording recording(key.operands);
  py::object result = call_python();
  auto plan = recording.finish(result, std::move(key.objects));
  // The function itself, or another thread, may have changed the default since the key was made.
  if (changes != default_float_changes) return result;
  if (plan && (scalar == 0 || plan->parameterize_scalar(scalar))) {
    if (planned.plans->size() >= kMaxPlans) planned.plans->clear();
    planned.plans->emplace(std::move(key.bytes), std::move(plan));
  }
  return result;
}

PyObject* vectorcall(PyObject* self, PyObject* const* args, size_t flags, PyObject* names) {
  return guarded([&] { return call(PlannedBox::of(self), args, flags, names); });
}

PyObject* construct(PyTypeObject* type, PyObject* args, PyObject*) {
  PyObject* function;
  int any_scalar = 0;
  if (!PyArg_ParseTuple(args, "O|p:planned", &function, &any_scalar)) return nullptr;
  // Before Python 3.12, a subclass does not inherit the vectorcall flag.
  if (type->tp_call == &PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  return guarded([&] {
    py::object self = PlannedBox::make(
        {&vectorcall, nullptr, Py_NewRef(function), new Plans, any_scalar != 0}, type);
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

PyTypeObject* numpy_type(const char* name) {
  py::object type = py::module_::import("numpy").attr(name);
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

}  // namespace

void bind_planned(py::module_& module) {
  dtype_type = numpy_type("dtype");
  numpy_number_type = numpy_type("number");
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
