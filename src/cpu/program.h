#pragma once

#include <atomic>

#include "core/driver.h"
#include "cpu/abi.h"

namespace numetal::cpu {

// A kernel's shared object, loaded.
class Program final : public driver::Pipeline {
 public:
  Program(const driver::Image& image, uint32_t width);

  abi::Entry entry;
  bool flat;  // It does not depend on threadgroups, so its threads can run in any ranges.
  size_t context_bytes;  // For abi::Group::context.

  // The largest recent launch that took less time than waking the pool. Smaller ones may skip it.
  std::atomic<uint64_t> quick_threads{0};

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
};

}  // namespace numetal::cpu
