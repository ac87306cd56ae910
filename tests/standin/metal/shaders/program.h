// A kernel's image, which the CPU driver runs with a GPU's habits: see subnormals.h and watchdog.h.
#pragma once

#include "core/driver.h"
#include "cpu/abi.h"

namespace standin {

class Program {
 public:
  Program(numetal::driver::Device& cpu, const numetal::driver::Image& image, bool flushes);

  const numetal::driver::Pipeline& pipeline() const { return *pipeline_; }
  // Returns when it has finished, or throws Watchdog::Killed. One program runs at a time.
  void run(numetal::driver::Dispatch dispatch) const;

 private:
  static void enter(const numetal::cpu::abi::Launch* launch, const numetal::cpu::abi::Group* group);

  numetal::driver::Device& cpu_;
  const std::unique_ptr<numetal::driver::Pipeline> pipeline_;
  const bool flushes_;
  numetal::cpu::abi::Entry entry_;
  bool counts_turns_ = false;
};

}  // namespace standin
