#include "cpu/resources.h"

#include <algorithm>

namespace numetal::cpu {
namespace {

// Fresh pages are zeros, which could hide a missing transfer, so both copies start with garbage.
// Only this much is filled, to keep large allocations cheap. Untuned.
constexpr size_t kPoisonedBytes = 1 << 16;

void poison(const Memory& memory, int value) {
  std::memset(memory.data(), value, std::min(memory.size(), kPoisonedBytes));
}

static_assert(int{abi::TextureDescriptor::kFloat} == int(PixelFormat::Encoding::float_));
static_assert(int{abi::SamplerBits::kMirroredRepeat} ==
              int(SamplerDescriptor::Address::mirrored_repeat));

}  // namespace

Copies::Copies(size_t length, bool two_copies) : device_memory_(length) {
  device = host = device_memory_.data();
  if (!two_copies) return;
  host_memory_ = Memory(length);
  host = host_memory_.data();
  poison(device_memory_, 0xdb);
  poison(host_memory_, 0xcd);
}

abi::TextureDescriptor describe(const TextureDescriptor& descriptor, uint64_t texels) {
  return {.texels = texels,
          .width = descriptor.extent.x,
          .height = descriptor.extent.y,
          .depth = descriptor.extent.z,
          .layers = descriptor.layers,
          .encoding = static_cast<abi::u32>(descriptor.format.encoding),
          .channels = descriptor.format.channels,
          .bits = descriptor.format.bits,
          .bgra = descriptor.format.bgra};
}

Texture::Texture(const TextureDescriptor& descriptor, Storage storage, bool two_copies)
    : length(descriptor.total_bytes()),
      copies(length, two_copies),
      storage_(storage),
      descriptor_(describe(descriptor, reinterpret_cast<uint64_t>(copies.device))) {}

// As on Metal, this reaches both copies of a managed texture.
void Texture::replace_region(const std::byte* pixels) {
  std::memcpy(copies.host, pixels, length);
  if (copies.device != copies.host) std::memcpy(copies.device, pixels, length);
}

void Texture::get_bytes(std::byte* pixels) { std::memcpy(pixels, copies.host, length); }

Sampler::Sampler(const SamplerDescriptor& descriptor)
    : bits_(abi::SamplerBits::handle(descriptor.linear,
                                     static_cast<abi::SamplerBits::Address>(descriptor.address),
                                     descriptor.normalized)) {}

}  // namespace numetal::cpu
