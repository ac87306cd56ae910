// MSL compiled by Apple's run-time compiler, or loaded from a .metallib.
#pragma once

#include "core/driver.h"
#include "metal/gpu.h"

namespace numetal::metal {

std::unique_ptr<driver::Library> compile_library(const Gpu& gpu, const driver::Source& source);
std::unique_ptr<driver::Library> load_library(const Gpu& gpu, const std::string& metallib);

}  // namespace numetal::metal
