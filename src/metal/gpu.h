// What one GPU can do, worked out from its families.
#pragma once

#import <Metal/Metal.h>

#include "core/driver.h"
#include "metal/kernels/function_guard.h"

namespace numetal::metal {

struct Gpu {
  explicit Gpu(id<MTLDevice> metal_device);
  // Every trait but the id.
  driver::Traits traits() const;
  // Lets Metal's compiler use every core for requests from several threads, where that is safe.
  void compile_concurrently() const;

  id<MTLDevice> device;
  std::string name;
  // The GPU of a virtual machine. It claims families whose features it does not all have.
  bool paravirtual = false;
  bool apple_silicon = false;
  bool metal3 = false;
  bool tier2_argument_buffers = false;
  // Whether gpuAddress and gpuResourceID may be written straight into an argument buffer.
  bool direct_handles = false;
  bool shader_logging = false;
  bool validation_layer = false;
  mutable FunctionGuard functions;

 private:
  mutable bool has_compiled_ = false;  // Guarded by `functions`.
};

}  // namespace numetal::metal
