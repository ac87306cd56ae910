// The NVIDIA target: its entry point, and the primitives that the standard library builds on.
//
// _compiler/nvptx/target.py wraps the entry point in a CUDA kernel, which gathers the arguments.
#pragma once

#include <numetal/entry.h>
#include <numetal/nvptx_abi.h>
#include <numetal/primitives.h>

extern "C" int vprintf(const char* format, const void* arguments);

namespace __numetal {

constexpr u32 kWarpSize = 32;

// The hardware does not wait for threads that have returned.
inline void threadgroup_barrier(u32) { __nvvm_bar_sync(0); }
inline void simdgroup_barrier(u32) { __nvvm_bar_warp_sync(__nvvm_activemask()); }
inline void memory_fence(u32) { __nvvm_membar_gl(); }

inline u32 simd_width() { return kWarpSize; }
inline u32 simd_lane() { return __nvvm_read_ptx_sreg_laneid(); }

template <class... Arguments>
void print(const char* format, Arguments... arguments) {
  alignas(8) u8 packed[8 * sizeof...(Arguments) + 1];
  u32 end = 0;
  const auto pack = [&](auto argument) {
    end = (end + sizeof argument - 1) & -sizeof argument;
    __builtin_memcpy(packed + end, &argument, sizeof argument);
    end += sizeof argument;
  };
  (pack(arguments), ...);
  vprintf(format, packed);
}

class BlockContext {
 public:
  BlockContext(const Grid* grid, void* const* words) : grid_(grid), words_(words) {}

  // Whether this CUDA thread is one of the group's. A group that is smaller than its block takes
  // the block's first threads, so that its SIMD groups are packed as Metal's are.
  bool find_place() {
    index_ =
        (local_[2] * __nvvm_read_ptx_sreg_ntid_y() + local_[1]) * __nvvm_read_ptx_sreg_ntid_x() +
        local_[0];
    if (grid_->regular) return true;
    size_[0] = shrunk(0), size_[1] = shrunk(1), size_[2] = shrunk(2);
    if (size_[0] == __nvvm_read_ptx_sreg_ntid_x() && size_[1] == __nvvm_read_ptx_sreg_ntid_y()) {
      return local_[2] < size_[2];
    }
    const u32 row = index_ / size_[0];
    local_[0] = index_ % size_[0], local_[1] = row % size_[1], local_[2] = row / size_[1];
    return local_[2] < size_[2];
  }

  void* word(u32 slot) const { return words_[slot]; }
  const void* referent(u32 slot) const { return words_[slot]; }
  template <class P>
  P handle(u32 slot) const {
    return __builtin_bit_cast(P, words_[slot]);
  }
  u32 local(u32 axis) const {
    __builtin_assume(local_[axis] < kMaxGroupSize);
    return local_[axis];
  }
  u32 group_size(u32 axis) const { return size_[axis]; }
  u32 position(u32 axis) const { return group(axis) * full_group_size(axis) + local(axis); }
  u32 group(u32 axis) const { return grid_->first_group[axis] + block_[axis]; }
  u32 threads(u32 axis) const { return grid_->threads[axis]; }
  u32 groups(u32 axis) const { return grid_->groups[axis]; }
  u32 full_group_size(u32 axis) const { return grid_->group_size[axis]; }
  u32 index() const {
    __builtin_assume(index_ < kMaxGroupSize);
    return index_;
  }
  u32 width() const { return kWarpSize; }

 private:
  u32 shrunk(u32 axis) const {
    return group(axis) + 1 == groups(axis) ? grid_->last_group_size[axis] : size_[axis];
  }

  const Grid* grid_;
  void* const* words_;
  u32 block_[3] = {u32(__nvvm_read_ptx_sreg_ctaid_x()), u32(__nvvm_read_ptx_sreg_ctaid_y()),
                   u32(__nvvm_read_ptx_sreg_ctaid_z())};
  u32 local_[3] = {u32(__nvvm_read_ptx_sreg_tid_x()), u32(__nvvm_read_ptx_sreg_tid_y()),
                   u32(__nvvm_read_ptx_sreg_tid_z())};
  u32 size_[3] = {full_group_size(0), full_group_size(1), full_group_size(2)};
  u32 index_;
};
using ThreadContext = BlockContext;

}  // namespace __numetal

#define NUMETAL_ENTRY(name, call)                                                \
  extern "C" [[clang::sycl_external]] void name(const ::__numetal::Grid* __grid, \
                                                void* const* __words) {          \
    ::__numetal::BlockContext __context(__grid, __words);                        \
    if (__context.find_place()) call::run(__context);                            \
  }
