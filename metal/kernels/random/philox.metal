// Random bits from Philox4x32-10 (Salmon and others, 2011). They depend only on the key, the number
// of the call, the thread's place and the number of its block, so every device draws the same ones.
#ifndef NUMETAL_PHILOX_METAL
#define NUMETAL_PHILOX_METAL

#include "common/blocks.metal"

struct Stream {
  uint first;
  uint key[2], call[2];
};

inline uint4 random_bits(Stream stream, uint place, uint block = 0) {
  uint a = place, b = block, c = stream.call[0], d = stream.call[1];
  uint first_key = stream.key[0], second_key = stream.key[1];
  UNROLL for (int turn = 0; turn < 10; ++turn) {
    const uint next_a = mulhi(0xcd9e8d57u, c) ^ b ^ first_key;
    const uint next_c = mulhi(0xd2511f53u, a) ^ d ^ second_key;
    b = 0xcd9e8d57u * c;
    d = 0xd2511f53u * a;
    a = next_a;
    c = next_c;
    first_key += 0x9e3779b9u;
    second_key += 0xbb67ae85u;
  }
  return uint4(a, b, c, d);
}

#endif
