#include "cpu/batch.h"

#include <algorithm>

#include "cpu/workers.h"

namespace numetal::cpu {
namespace {

// One core's share of a fill or copy at a time: long enough to repay waking it. Untuned.
constexpr size_t kBlitPieceBytes = 2 << 20;
constexpr uint64_t kUnknownCost = uint64_t{1} << 62;  // Leaves room to add without overflow.

template <class Blit>
void in_pieces(size_t length, bool alone, Blit blit) {
  if (alone) return blit(0, length);
  const auto piece = [&](size_t index) {
    const size_t offset = index * kBlitPieceBytes;
    blit(offset, std::min(kBlitPieceBytes, length - offset));
  };
  parallel_for((length + kBlitPieceBytes - 1) / kBlitPieceBytes, std::cref(piece));
}

}  // namespace

Word Batch::word_for(const driver::Argument& argument) {
  using Kind = driver::Argument::Kind;
  switch (argument.kind) {
    case Kind::none:
      return {};
    case Kind::threadgroup:
      return {.threadgroup_bytes = static_cast<uint32_t>(argument.length)};
    case Kind::bytes: {
      const size_t first = inline_bytes_.size();
      inline_bytes_.resize(first +
                           (argument.length + sizeof(AlignedBytes) - 1) / sizeof(AlignedBytes));
      std::memcpy(inline_bytes_.data() + first, argument.bytes, argument.length);
      inline_words_.push_back(words_.size());
      return {.value = first};
    }
    default:
      return {.value = argument.resource->handle() + argument.offset};
  }
}

void Batch::add_cost(uint64_t cost) {
  cost_ = std::min(cost_ + std::min(cost, kUnknownCost), kUnknownCost);
}

void Batch::dispatch(const driver::Dispatch& dispatch) {
  add_cost(dispatch.cost ? dispatch.cost : kUnknownCost);
  const size_t first_word = words_.size();
  for (const auto& argument : dispatch.arguments) words_.push_back(word_for(argument));
  commands_.emplace_back(Kernel{static_cast<Program*>(dispatch.pipeline),
                                {dispatch.grid, dispatch.group_size, dispatch.whole_groups},
                                first_word});
}

void Batch::fill(std::byte* to, size_t length, uint8_t value) {
  add_cost(length);
  commands_.emplace_back(Fill{to, length, value});
}

void Batch::copy(const std::byte* from, std::byte* to, size_t length) {
  if (from == to) return;
  add_cost(2 * length);
  commands_.emplace_back(Copy{from, to, length});
}

void Batch::execute(Memory* alone) {
  for (size_t index : inline_words_) {
    uint64_t& value = words_[index].value;
    value = reinterpret_cast<uint64_t>(inline_bytes_.data() + value);
  }
  for (const auto& command : commands_) {
    std::visit([&](const auto& which) { run(which, alone); }, command);
  }
}

void Batch::clear() {
  commands_.clear();
  cost_ = 0;
  words_.clear();
  inline_bytes_.clear();
  inline_words_.clear();
}

void Batch::run(const Kernel& kernel, Memory* alone) const {
  const size_t count = kernel.program->signature.size();
  const auto arguments = std::span(words_).subspan(kernel.first_word, count);
  if (alone) return run_grid_alone(*kernel.program, kernel.grid, arguments, *alone);
  run_grid(*kernel.program, kernel.grid, arguments);
}

void Batch::run(const Fill& fill, Memory* alone) const {
  in_pieces(fill.length, alone, [&](size_t offset, size_t length) {
    std::memset(fill.to + offset, fill.value, length);
  });
}

void Batch::run(const Copy& copy, Memory* alone) const {
  in_pieces(copy.length, alone, [&](size_t offset, size_t length) {
    std::memcpy(copy.to + offset, copy.from + offset, length);
  });
}

}  // namespace numetal::cpu
