#include <metal_stdlib>
using namespace metal;

// The header has a parameter of this name, which numetal must hide the macro from.
#define count 4
#include <numetal/float64.h>
using namespace nm;

struct Line {
  float weight;
  float64 slope;
  float64 offsets[2];
};

constant float64 kTenth = float64::decimal(1, -1);

kernel void convert(device float64* out, device long* back, constant float64& large) {
  out[0] = kTenth;
  out[1] = float64::decimal(602214076, 15);
  out[2] = float64::from_bits(0x400921fb54442d18ul);
  out[3] = float64(0.1f);
  out[4] = float64(half(1.5f));
  out[5] = float64(-7);
  out[6] = float64(4000000000u);
  out[7] = float64(long(large) + 1);
  back[0] = long(large);
  back[1] = int(out[5]);
  back[2] = long(float(large));
}

// Each thread takes its neighbour's result, through threadgroup memory.
kernel void rotate(device float64* x, constant Line& line, uint i [[thread_index_in_threadgroup]]) {
  threadgroup float64 results[count];
  results[i] = x[i] * line.slope + line.offsets[i % 2];
  results[i] /= line.weight;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  x[i] -= results[(i + 1) % count];
}

kernel void maths(device const float64* x, device float64* out,
                  uint i [[thread_position_in_grid]]) {
  out[4 * i] = sqrt(x[i]);
  out[4 * i + 1] = exp(x[i]);
  out[4 * i + 2] = log(x[i]);
  out[4 * i + 3] = cos(x[i]);
}
