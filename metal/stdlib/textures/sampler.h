// Samplers, and the options of a call to sample().
#pragma once

#include <numetal/abi.h>

#include "../types/builtin.h"

// The first four have the values of SamplerBits::Address.
#define NUMETAL_ADDRESS_MODES \
  {clamp_to_edge, clamp_to_zero, repeat, mirrored_repeat, clamp_to_border}

namespace metal {

enum class address NUMETAL_ADDRESS_MODES;
enum class s_address NUMETAL_ADDRESS_MODES;
enum class t_address NUMETAL_ADDRESS_MODES;
enum class r_address NUMETAL_ADDRESS_MODES;
enum class coord { normalized, pixel };
enum class filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class compare_func {
  none,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  always,
  never
};

#undef NUMETAL_ADDRESS_MODES

struct max_anisotropy {
  constexpr explicit max_anisotropy(int) {}
};

struct lod_clamp {
  constexpr lod_clamp(float, float) {}
};

struct sampler {
  constexpr sampler() = default;

  template <class... Options>
    requires((__is_enum(Options) || __numetal::one_of<Options, max_anisotropy, lod_clamp>) && ...)
  consteval sampler(Options... options) {
    (set(options), ...);
  }

  constexpr bool __is_linear(bool minifying) const {
    return bits & (minifying ? Bits::kMinLinear : Bits::kMagLinear);
  }
  constexpr bool __is_normalized() const { return !(bits & Bits::kPixelCoordinates); }
  constexpr address __address(int axis) const {
    return address(bits >> address_shift(axis) & Bits::kAddressMask);
  }
  constexpr border_color __border() const { return border_color(bits >> kBorderShift & 3); }

 private:
  using Bits = __numetal::SamplerBits;
  static constexpr int kBorderShift = 16;

  static constexpr int address_shift(int axis) {
    return Bits::kAddressShift + axis * Bits::kAddressBits;
  }

  constexpr void set_field(ulong mask, ulong value) {
    bits = (bits & ~mask) | value << __builtin_ctzl(mask);
  }
  constexpr void set_address(int axis, ulong mode) {
    set_field(Bits::kAddressMask << address_shift(axis), mode);
  }

  constexpr void set(s_address mode) { set_address(0, ulong(mode)); }
  constexpr void set(t_address mode) { set_address(1, ulong(mode)); }
  constexpr void set(r_address mode) { set_address(2, ulong(mode)); }
  constexpr void set(address mode) {
    for (int axis = 0; axis < 3; ++axis) set_address(axis, ulong(mode));
  }
  constexpr void set(coord units) { set_field(Bits::kPixelCoordinates, ulong(units)); }
  constexpr void set(mag_filter mode) { set_field(Bits::kMagLinear, ulong(mode)); }
  constexpr void set(min_filter mode) { set_field(Bits::kMinLinear, ulong(mode)); }
  constexpr void set(filter mode) {
    set(mag_filter(mode));
    set(min_filter(mode));
  }
  constexpr void set(border_color colour) { set_field(3ul << kBorderShift, ulong(colour)); }

  // These act only on mipmaps and depth textures, which cannot be created.
  constexpr void set(mip_filter) {}
  constexpr void set(compare_func) {}
  constexpr void set(max_anisotropy) {}
  constexpr void set(lod_clamp) {}

  ulong bits = 0;
};

enum class component { x, y, z, w };

struct level {
  constexpr explicit level(float lod) : lod(lod) {}
  float lod;
};

struct bias {
  constexpr explicit bias(float value) : value(value) {}
  float value;
};

struct min_lod_clamp {
  constexpr explicit min_lod_clamp(float lod) : lod(lod) {}
  float lod;
};

}  // namespace metal

namespace __numetal {

template <int Dimensions>
struct gradient {
  constexpr gradient(vector<float, Dimensions> dPdx, vector<float, Dimensions> dPdy)
      : dPdx(dPdx), dPdy(dPdy) {}
  vector<float, Dimensions> dPdx, dPdy;
};

}  // namespace __numetal

namespace metal {
using gradient2d = __numetal::gradient<2>;
using gradient3d = __numetal::gradient<3>;
using gradientcube = __numetal::gradient<3>;
}  // namespace metal
