// Makes an array from bytes that travel with the launch.
#include <metal_stdlib>
using namespace metal;

kernel void write_literal(device const uchar* literal, device uchar* result,
                          uint i [[thread_position_in_grid]]) {
  result[i] = literal[i];
}
