// A kernel's PTX, and how a dispatch becomes launches. See metal/stdlib/numetal/nvptx_abi.h.
#pragma once

#include <array>
#include <list>
#include <vector>

#include "core/driver.h"
#include "cuda/code.h"

namespace numetal::cuda {

class Pipeline final : public driver::Pipeline {
 public:
  Pipeline(Context& context, const driver::Image& image);

  // The context must be current. Only the open command buffer calls this, so never twice at once.
  void launch(const driver::Dispatch& dispatch);
  bool prints() const { return prints_; }

 private:
  // The fields of a texture descriptor that the PTX has placeholders for.
  using Format = std::array<uint32_t, 4>;

  // The kernel as compiled for the formats of its textures.
  struct Variant {
    std::vector<Format> formats;
    Code code;
    Function function = nullptr;
    int max_threads = 0;
  };

  const Variant& compile(bool full_groups);
  Function function_for(int threads);
  // Sets the parameters, and returns the bytes of threadgroup memory to add.
  uint32_t bind(std::span<const driver::Argument> arguments);

  Context& context_;
  const std::string ptx_, entry_;
  const bool prints_, initializes_;
  std::list<Variant> variants_;

  // The next launch: the values of the kernel's parameters, and the address of each.
  std::vector<uint64_t> words_;
  std::vector<std::vector<std::byte>> inline_values_;  // Most are empty, and are not passed.
  std::vector<void*> parameters_;
  std::vector<Format> formats_;  // One for each parameter if any is a texture.
};

}  // namespace numetal::cuda
