// Copies between the host, buffers and textures. Each is done with host memory when it returns.
#pragma once

#include "core/memory/resources.h"

namespace numetal {

std::shared_ptr<Buffer> upload(Device& device, std::span<const std::byte> bytes, Storage storage);
// Moves only its own range, unless that is the whole buffer.
void download(Buffer& buffer, size_t offset, std::span<std::byte> bytes);
void fill_with_zeros(Buffer& buffer);

// Whole textures, tightly packed. Buffer offsets are multiples of 16.
void upload(Texture& texture, const std::byte* pixels);
void download(Texture& texture, std::byte* pixels);
void copy(Buffer& from, size_t offset, Texture& to);
void copy(Texture& from, Buffer& to);

}  // namespace numetal
