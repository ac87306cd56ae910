#include "standin/metal/commands/argument_buffers.h"

#include "standin/metal/control.h"

using standin::ArgumentTable;
using standin::require;

@interface StandinArgumentEncoder : NSObject <MTLArgumentEncoder> {
 @public
  standin::Gpu* gpu;
  std::shared_ptr<const ArgumentTable> table;
}
@end

@implementation StandinArgumentEncoder {
  StandinBuffer* _buffer;
  size_t _start;
}

- (NSUInteger)encodedLength {
  return table->size;
}

- (NSUInteger)alignment {
  return table->alignment;
}

- (void)setArgumentBuffer:(id<MTLBuffer>)buffer
              startOffset:(NSUInteger)offset
             arrayElement:(NSUInteger)element {
  require(element == 0 || gpu->model.tier2_argument_buffers(),
          "an array of argument buffers needs tier 2");
  _buffer = (StandinBuffer*)buffer;
  _start = offset + element * table->size;
  require(offset % table->alignment == 0, "the argument buffer's offset is misaligned");
  require(_start + table->size <= buffer.length, "the argument buffer is too short");
}

- (const ArgumentTable::Slot&)slotAt:(NSUInteger)index {
  const auto found = table->slots.find(index);
  require(found != table->slots.end(), "the argument buffer has no such index");
  return found->second;
}

- (void*)addressOf:(const ArgumentTable::Slot&)slot {
  require(_buffer != nil, "the argument encoder has no buffer");
  return static_cast<std::byte*>(_buffer.contents) + _start + slot.offset;
}

// It retains nothing.
- (void)setHandle:(uint64_t)handle ofType:(MTLDataType)type atIndex:(NSUInteger)index {
  const ArgumentTable::Slot& slot = [self slotAt:index];
  require(slot.type == type, "that index of the argument buffer holds another kind of argument");
  std::memcpy([self addressOf:slot], &handle, sizeof handle);
}

- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index {
  require(offset == 0 || offset < buffer.length, "the offset is past the end of the buffer");
  [self setHandle:[(StandinBuffer*)buffer handle] + offset ofType:MTLDataTypePointer atIndex:index];
}

- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index {
  [self setHandle:[(StandinTexture*)texture handle] ofType:MTLDataTypeTexture atIndex:index];
}

- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index {
  [self setHandle:[(StandinSampler*)sampler handle] ofType:MTLDataTypeSampler atIndex:index];
}

- (void*)constantDataAtIndex:(NSUInteger)index {
  const ArgumentTable::Slot& slot = [self slotAt:index];
  require(slot.type < MTLDataTypeTexture || slot.type > MTLDataTypePointer,
          "that index of the argument buffer holds another kind of argument");
  return [self addressOf:slot];
}

- (id<MTLArgumentEncoder>)newArgumentEncoderForBufferAtIndex:(NSUInteger)index {
  require(gpu->model.tier2_argument_buffers(), "nested argument buffers need tier 2");
  const ArgumentTable::Slot& slot = [self slotAt:index];
  require(slot.pointee != nullptr, "that index is not an argument buffer's");
  return standin::new_argument_encoder(gpu, slot.pointee);
}
@end

namespace standin {

id<MTLArgumentEncoder> new_argument_encoder(Gpu* gpu, std::shared_ptr<const ArgumentTable> table) {
  StandinArgumentEncoder* encoder = [[StandinArgumentEncoder alloc] init];
  encoder->gpu = gpu;
  encoder->table = std::move(table);
  return encoder;
}

ResidencyCheck::~ResidencyCheck() {
  for (const auto& [place, handle] : hidden_) *place = handle;
}

const Residents::value_type* ResidencyCheck::find(uint64_t handle, bool writable) const {
  const MTLResourceUsage needed = writable ? MTLResourceUsageWrite : MTLResourceUsageRead;
  // Buffers that wrap host memory can overlap, so the nearest is not always the one.
  for (auto candidate = residents_.upper_bound(handle); candidate != residents_.begin();) {
    const auto& [start, resident] = *--candidate;
    if (handle - start < resident.length && resident.usage & needed) return &*candidate;
  }
  return nullptr;
}

void ResidencyCheck::check(const ArgumentTable& table, StandinBuffer* buffer, size_t offset) {
  for (size_t start = offset; start + table.size <= buffer.length; start += table.size) {
    const bool first = start == offset;
    for (const auto& [index, slot] : table.slots) {
      if (slot.type != MTLDataTypePointer && slot.type != MTLDataTypeTexture) continue;
      auto* place = reinterpret_cast<uint64_t*>(buffer->memory->contents() + start + slot.offset);
      if (*place == 0) continue;

      const Residents::value_type* found = find(*place, slot.writable);
      require(found || !first,
              "an argument buffer names a resource that useResource has not made resident with "
              "the usage that it needs");
      if (!found) {
        hidden_.emplace_back(place, *place);
        *place = 0;
      } else if (first && slot.pointee) {
        check(*slot.pointee, (StandinBuffer*)found->second.resource, *place - found->first);
      }
    }
  }
}

}  // namespace standin
