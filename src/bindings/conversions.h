// Between the core's descriptions and the names and dicts of _compiler/types.py.
#pragma once

#include "bindings/python.h"
#include "core/driver.h"

namespace numetal::bindings {

Storage storage_named(const std::optional<std::string>& name, Storage otherwise);
const char* name_of(Storage storage);
Scalar scalar_named(const std::string& name);
TextureKind texture_kind_named(const std::string& name);

py::dict to_python(const Type& type);
py::list to_python(const Signature& signature);
Signature signature_from(py::handle from);
driver::Image image_from(const py::dict& image);

}  // namespace numetal::bindings
