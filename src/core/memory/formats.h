// Descriptions of textures and samplers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/signature.h"

namespace numetal {

struct Size3 {
  uint32_t x = 1, y = 1, z = 1;

  uint64_t volume() const { return uint64_t{x} * y * z; }
};

struct PixelFormat {
  enum class Encoding { unorm, uint, sint, float_ };

  Encoding encoding = Encoding::unorm;
  uint32_t channels = 4;  // 1, 2 or 4.
  uint32_t bits = 8;      // Of one channel: 8, 16 or 32.
  bool bgra = false;      // Only with four 8-bit unorm channels.

  size_t pixel_bytes() const { return channels * bits / 8; }
};

// A texture's bytes always travel whole and tightly packed: rows, then images or layers.
struct TextureDescriptor {
  TextureKind kind = TextureKind::d2;
  PixelFormat format;
  Size3 extent;
  uint32_t layers = 1;

  size_t row_bytes() const { return extent.x * format.pixel_bytes(); }
  size_t image_bytes() const { return row_bytes() * extent.y; }
  size_t total_bytes() const { return image_bytes() * extent.z * layers; }
};

struct SamplerDescriptor {
  enum class Address { clamp_to_edge, clamp_to_zero, repeat, mirrored_repeat };

  bool linear = false;
  Address address = Address::clamp_to_edge;
  bool normalized = true;
};

}  // namespace numetal
