#include "cpu/program.h"

#include <dlfcn.h>

namespace numetal::cpu {
namespace {

void* open_library(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw DeviceError(std::string("cannot load a compiled kernel: ") + dlerror());
  return library;
}

// Images are linked against nothing, and find what they call among the process's symbols.
void load_runtime_libraries() {
#ifdef __GLIBC__
  // A failure is ignored here. If an image needs that library, its own error names the symbol.
  for (const char* name : {"libm.so.6", "libmvec.so.1", "libgcc_s.so.1"}) {
    dlopen(name, RTLD_NOW | RTLD_GLOBAL);
  }
#endif
}

}  // namespace

Program::Program(const driver::Image& image, uint32_t width)
    : flat(image.properties.at("flat")),
      context_bytes(image.properties.at("context_bytes")),
      library_(nullptr, dlclose) {
  [[maybe_unused]] static const bool loaded = (load_runtime_libraries(), true);
  library_.reset(open_library(image.path));
  entry = reinterpret_cast<abi::Entry>(dlsym(library_.get(), image.entry.c_str()));
  if (!entry) throw DeviceError(image.path + " has no entry point " + image.entry);
  signature = image.signature;
  max_group_size = image.properties.at("max_group_size");
  static_threadgroup_bytes = image.properties.at("static_threadgroup_bytes");
  simd_width = width;
}

}  // namespace numetal::cpu
