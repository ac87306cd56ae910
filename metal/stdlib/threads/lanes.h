// How the lanes of a SIMD group exchange values: the part that differs between targets.
//
// Each target defines, over the lanes that reach the call:
//   share(value)                         has .active, a mask, and .from(lane[, member])
//   reduce<Span, Operation>(value)       within each span
//   scan<Span, Operation, Inclusive>(value)
//   ballot(predicate)
// A span is a quad or the whole group. The value of an inactive lane reads as zero.
#pragma once

#include <numetal/primitives.h>

#include "../types/builtin.h"

namespace __numetal {

struct simd_span {
  static uint width() { return simd_width(); }
  static uint first(uint) { return 0; }
  static ulong mask(uint) { return ~0ul; }
};

struct quad_span {
  static uint width() { return 4; }
  static uint first(uint lane) { return lane & ~3u; }
  static ulong mask(uint lane) { return 15ul << first(lane); }
};

inline uint lowest_lane(ulong mask) { return __builtin_ctzl(mask); }

template <class First, class Second>
struct pair {
  First first;
  Second second;
};

}  // namespace __numetal

#ifdef __NVPTX__
#include "lanes_nvptx.h"
#else
#include "lanes_host.h"
#endif
