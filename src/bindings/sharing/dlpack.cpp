#include "bindings/sharing/dlpack.h"

namespace numetal::bindings::dlpack {
namespace {

template <class Managed>
struct Exported {
  Managed managed{};
  std::vector<int64_t> shape, strides;
  py::object owner;
};

bool python_is_ending() {
#if PY_VERSION_HEX >= 0x030d0000
  return !Py_IsInitialized() || Py_IsFinalizing();
#else
  return !Py_IsInitialized() || _Py_IsFinalizing();
#endif
}

// A consumer may call it on any thread, with or without the GIL, and even after Python has ended.
template <class Managed>
void delete_exported(Managed* managed) {
  if (python_is_ending()) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  {
    const py::error_scope unwinding;
    delete static_cast<Exported<Managed>*>(managed->context);
  }
  PyGILState_Release(state);
}

template <class Managed>
void delete_unless_used(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::kName)) return;
  delete_exported(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName)));
}

template <class Managed>
py::object make_capsule(const Description& from, py::object owner) {
  auto exported = std::make_unique<Exported<Managed>>();
  exported->shape.assign(from.shape.begin(), from.shape.end());
  exported->strides.assign(from.strides.begin(), from.strides.end());
  exported->owner = std::move(owner);
  Managed& managed = exported->managed;
  managed.context = exported.get();
  managed.deleter = &delete_exported<Managed>;
  const auto [code, bits, lanes] = from.type;
  managed.tensor = {.data = reinterpret_cast<void*>(from.data),
                    .device_type = from.device.first,
                    .device_index = from.device.second,
                    .ndim = static_cast<int32_t>(from.shape.size()),
                    .type_code = code,
                    .type_bits = bits,
                    .type_lanes = lanes,
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data(),
                    .byte_offset = from.byte_offset};
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.major = 1;
    managed.flags = from.read_only * Versioned::kReadOnly | from.copied * Versioned::kCopied;
  }
  py::object capsule = steal(PyCapsule_New(&managed, Managed::kName, &delete_unless_used<Managed>));
  (void)exported.release();
  return capsule;
}

template <class Managed>
Consumed take(py::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  Consumed taken;
  taken.owner = std::shared_ptr<Managed>(managed, [](Managed* dead) {
    const py::error_scope unwinding;
    if (dead->deleter) dead->deleter(dead);
  });
  taken.versioned = std::is_same_v<Managed, Versioned>;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      throw py::buffer_error("the tensor follows DLPack " + std::to_string(managed->major) +
                             ", and numetal reads version 1; upgrade numetal");
    }
    // Writes to a copy would never reach the tensor that the user passed.
    taken.read_only = managed->flags & (Versioned::kReadOnly | Versioned::kCopied);
  }
  const Tensor& tensor = managed->tensor;
  if (tensor.ndim < 0 || size_t(tensor.ndim) > kMaxDimensions) {
    throw py::buffer_error("an array has at most 64 dimensions; reshape the tensor");
  }
  taken.data = reinterpret_cast<uintptr_t>(tensor.data);
  taken.byte_offset = tensor.byte_offset;
  taken.device = {tensor.device_type, tensor.device_index};
  taken.type = {tensor.type_code, tensor.type_bits, tensor.type_lanes};
  taken.shape = Dims(tensor.shape, tensor.shape + tensor.ndim);
  taken.strides = tensor.strides ? Dims(tensor.strides, tensor.strides + tensor.ndim)
                                 : dense_strides(taken.shape);
  return taken;
}

}  // namespace

py::object to_capsule(const Description& description, py::object owner) {
  return description.versioned ? make_capsule<Versioned>(description, std::move(owner))
                               : make_capsule<Legacy>(description, std::move(owner));
}

Consumed consume(py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Versioned::kName)) return take<Versioned>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), Legacy::kName)) return take<Legacy>(capsule);
  throw py::value_error(
      "__dlpack__ did not return an unused DLPack capsule; pass the tensor itself");
}

}  // namespace numetal::bindings::dlpack
