// Apple's GPUs take float32 subnormals for zero, as operands and as results.
#pragma once

#include <cstdint>

namespace standin {

// Makes this thread's arithmetic do the same, for as long as it lives. Loads, stores, bit casts and
// float16 are not affected.
class FlushedSubnormals {
 public:
  explicit FlushedSubnormals(bool enabled) : saved_(read()), enabled_(enabled) {
    if (enabled_) write(saved_ | kFlush);
  }
  ~FlushedSubnormals() {
    if (enabled_) write(saved_);
  }
  FlushedSubnormals(const FlushedSubnormals&) = delete;
  FlushedSubnormals& operator=(const FlushedSubnormals&) = delete;

 private:
#if defined(__x86_64__)
  using Control = uint32_t;
  static constexpr Control kFlush = 1 << 15 | 1 << 6;  // MXCSR's FTZ and DAZ.
  static Control read() {
    Control control;
    asm volatile("stmxcsr %0" : "=m"(control));
    return control;
  }
  static void write(Control control) { asm volatile("ldmxcsr %0" : : "m"(control) : "memory"); }
#else
  using Control = uint64_t;
  static constexpr Control kFlush = 1 << 24;  // FPCR's FZ.
  static Control read() {
    Control control;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(Control control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#endif

  const Control saved_;
  const bool enabled_;
};

}  // namespace standin
