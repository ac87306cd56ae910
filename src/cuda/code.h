// Machine code, which CUDA compiles from PTX and keeps in its own disk cache.
#pragma once

#include <memory>
#include <string>

#include "cuda/context.h"

namespace numetal::cuda {

// The context must be current, except for destruction.
class Code {
 public:
  // With `full_groups`, registers are limited so that a group of 1,024 threads fits.
  Code(Context& context, const std::string& ptx, bool full_groups);

  Function function(const std::string& name) const;

 private:
  struct Unload {
    const Context& context;
    void operator()(Module module) const;
  };

  std::unique_ptr<OpaqueModule, Unload> module_;
};

}  // namespace numetal::cuda
