#include "bindings/conversions.h"

namespace numetal::bindings {
namespace {

using namespace py::literals;

// In the order of each enum.
constexpr const char* kStorages[] = {"shared", "managed", "private"};
constexpr const char* kScalars[] = {"bool",     "int8",    "uint8",  "int16",  "uint16",
                                    "int32",    "uint32",  "int64",  "uint64", "float16",
                                    "bfloat16", "float32", "float64"};
constexpr const char* kAccesses[] = {"read", "read_write", "write"};
constexpr const char* kTextureKinds[] = {"1d", "2d", "2d_array", "3d", "other"};
constexpr const char* kTypeKinds[] = {"opaque",  "numeric", "structure", "array",
                                      "pointer", "texture", "sampler"};
constexpr const char* kParameterKinds[] = {"buffer", "threadgroup", "texture", "sampler"};

template <class Enum, size_t N>
Enum named(const char* const (&names)[N], const std::string& name, const char* what) {
  std::string choices;
  for (size_t i = 0; i < N; ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
    choices += std::string(i ? ", '" : "'") + names[i] + "'";
  }
  throw ArgumentError(std::string(what) + " is one of " + choices + ", not '" + name + "'");
}

template <class Enum, size_t N>
const char* name_in(const char* const (&names)[N], Enum value) {
  return names[static_cast<size_t>(value)];
}

template <class T>
void read(const py::dict& from, const char* key, T& value) {
  if (from.contains(key)) value = from[key].cast<T>();
}

template <class Enum, size_t N>
void read(const py::dict& from, const char* key, Enum& value, const char* const (&names)[N]) {
  if (from.contains(key)) value = named<Enum>(names, from[key].cast<std::string>(), key);
}

Type type_from(const py::dict& from) {
  Type type;
  read(from, "kind", type.kind, kTypeKinds);
  read(from, "size", type.size);
  read(from, "alignment", type.alignment);
  read(from, "scalar", type.scalar, kScalars);
  read(from, "rows", type.rows);
  read(from, "columns", type.columns);
  read(from, "length", type.length);
  read(from, "access", type.access, kAccesses);
  read(from, "texture_kind", type.texture_kind, kTextureKinds);
  type.alignment = std::max<size_t>(type.alignment, 1);
  if (from.contains("element")) type.element = std::make_shared<Type>(type_from(from["element"]));
  if (from.contains("members")) {
    for (py::handle member : from["members"]) {
      type.members.push_back({member["name"].cast<std::string>(), member["offset"].cast<size_t>(),
                              type_from(member["type"])});
    }
  }
  return type;
}

}  // namespace

Storage storage_named(const std::optional<std::string>& name, Storage otherwise) {
  return name ? named<Storage>(kStorages, *name, "storage") : otherwise;
}

const char* name_of(Storage storage) { return name_in(kStorages, storage); }

Scalar scalar_named(const std::string& name) { return named<Scalar>(kScalars, name, "a scalar"); }

TextureKind texture_kind_named(const std::string& name) {
  return named<TextureKind>(kTextureKinds, name, "kind");
}

py::dict to_python(const Type& type) {
  py::list members;
  for (const Member& member : type.members) {
    members.append(py::dict("name"_a = member.name, "offset"_a = member.offset,
                            "type"_a = to_python(member.type)));
  }
  py::dict result("kind"_a = name_in(kTypeKinds, type.kind), "size"_a = type.size,
                  "alignment"_a = type.alignment, "scalar"_a = name_in(kScalars, type.scalar),
                  "rows"_a = type.rows, "columns"_a = type.columns, "length"_a = type.length,
                  "access"_a = name_in(kAccesses, type.access),
                  "texture_kind"_a = name_in(kTextureKinds, type.texture_kind),
                  "members"_a = members);
  if (type.element) result["element"] = to_python(*type.element);
  return result;
}

py::list to_python(const Signature& signature) {
  py::list result;
  for (const Parameter& parameter : signature) {
    result.append(
        py::dict("name"_a = parameter.name, "kind"_a = name_in(kParameterKinds, parameter.kind),
                 "index"_a = parameter.index, "access"_a = name_in(kAccesses, parameter.access),
                 "type"_a = to_python(parameter.type)));
  }
  return result;
}

Signature signature_from(py::handle from) {
  Signature signature;
  for (py::handle item : from) {
    const auto binding = item.cast<py::dict>();
    Parameter& parameter = signature.emplace_back();
    read(binding, "name", parameter.name);
    read(binding, "kind", parameter.kind, kParameterKinds);
    read(binding, "index", parameter.index);
    read(binding, "access", parameter.access, kAccesses);
    parameter.type = type_from(binding["type"]);
  }
  return signature;
}

driver::Image image_from(const py::dict& from) {
  driver::Image image;
  image.path = py::module_::import("os").attr("fsencode")(from["path"]).cast<std::string>();
  read(from, "entry", image.entry);
  read(from, "properties", image.properties);
  image.signature = signature_from(from["signature"]);
  return image;
}

}  // namespace numetal::bindings
