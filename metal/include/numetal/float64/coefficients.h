// Written by cmake/write_coefficients.py. extended.h says how they are read.
#ifndef NUMETAL_FLOAT64_COEFFICIENTS_H
#define NUMETAL_FLOAT64_COEFFICIENTS_H

#include <metal_stdlib>

namespace nm {
namespace ieee {

// clang-format off
// Significands. A tail has the next 64 bits.
enum : ulong {
  kHalfPi = 0xc90fdaa22168c235ul,
  kLogOfTwo = 0xb17217f7d1cf79acul,
  kLog10OfE = 0xde5bd8a937287195ul,
  kLog2OfE = 0xb8aa3b295c17f0bbul,
  kLog2OfETail = 0xbe87fed0691d3e89ul,
  kLog2OfTen = 0xd49a784bcd1b8afeul,
  kLog2OfTenTail = 0x492bf6ff4dafdb4dul,
};

// (2^x - 1) / x, from 0 to 1.
constant ulong kExp2Slope[12] = {
    0x00000000137bcbc4ul,
    0x00000000e586a502ul,
    0x0000000f3d8121aaul,
    0x000000da7c4130abul,
    0x00000b160f56b8beul,
    0x00007ff2f90870cbul,
    0x00050c244d918f39ul,
    0x002bb0ffcec8a074ul,
    0x013b2ab6fbacd2ccul,
    0x071ac235c127c31bul,
    0x1ebfbdff82c590f1ul,
    0x58b90bfbe8e7bcd4ul,
};

// (atanh(x) - x) / x^3, in x^2, for x up to 0.172.
constant ulong kAtanhTail[9] = {
    0x079bef708193f03bul,
    0x077ad9c578055d41ul,
    0x0888eabb71170d2eul,
    0x09d89bd0b4cb85a9ul,
    0x0ba2e8beb7c8960aul,
    0x0e38e38e3230fed2ul,
    0x1249249249298522ul,
    0x1999999999999832ul,
    0x2aaaaaaaaaaaaaabul,
};

// sin(x pi / 2) / x and cos(x pi / 2), in x^2, for x up to 0.5. The signs alternate.
constant ulong kSineAndCosine[2][8] = {{
    0x000000016c5b875dul,
    0x0000007a3bb44bb8ul,
    0x00001e3074b4ff30ul,
    0x000541e0d2172f61ul,
    0x0099696673156112ul,
    0x0a335e33bad56c90ul,
    0x52aef39896f94aedul,
    0xc90fdaa22168c235ul,
}, {
    0x0000000d9325d0a9ul,
    0x000003f398822817ul,
    0x0000d368f63c8361ul,
    0x001e1f5068355e15ul,
    0x02aba78fc7921efbul,
    0x20783e1036b55866ul,
    0x9de9e64df22ef243ul,
    0x8000000000000000ul,
}};

// atan(x) / x, in x^2, for x up to 0.4143. The signs alternate.
constant ulong kAtanOverSlope[13] = {
    0x01ef0ed5f5f08a37ul,
    0x0445dd52f1fe719aul,
    0x05c250bd1da38425ul,
    0x06ad96c46a2d0fb5ul,
    0x0785b7c37a2acb85ul,
    0x088861bea9357a67ul,
    0x09d89b4d52216fd6ul,
    0x0ba2e8a3f4e7da3aul,
    0x0e38e38daaa206b8ul,
    0x124924924705456dul,
    0x1999999999956135ul,
    0x2aaaaaaaaaaaa75dul,
    0x8000000000000000ul,
};

// The bits of 2 / pi, after 128 zeros.
constant ulong kTwoOverPi[20] = {
    0x0000000000000000ul,
    0x0000000000000000ul,
    0xa2f9836e4e441529ul,
    0xfc2757d1f534ddc0ul,
    0xdb6295993c439041ul,
    0xfe5163abdebbc561ul,
    0xb7246e3a424dd2e0ul,
    0x06492eea09d1921cul,
    0xfe1deb1cb129a73eul,
    0xe88235f52ebb4484ul,
    0xe99c7026b45f7e41ul,
    0x3991d639835339f4ul,
    0x9c845f8bbdf9283bul,
    0x1ff897ffde05980ful,
    0xef2f118b5a0a6d1ful,
    0x6d367ecf27cb09b7ul,
    0x4f463f669e5fea2dul,
    0x7527bac7ebe5f17bul,
    0x3d0739f78a5292eaul,
    0x6bfb5fb11f8d5d08ul,
};
// clang-format on

}  // namespace ieee
}  // namespace nm

#endif
