// The GPUs that the stand-in poses as. Between them they take every path through the driver.
#pragma once

#import <Metal/Metal.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/driver.h"

namespace standin {

struct Model {
  const char* key;  // In NUMETAL_STANDIN_GPUS.
  const char* name;
  int apple_family = 0;
  bool metal3 = false;
  bool unified_memory = true;
  bool low_power = false;
  bool paravirtual = false;
  uint32_t simd_width = 32;
  uint64_t working_set_bytes = 0;
  uint32_t cores = 0;  // If it publishes them.
  bool in_all = true;  // Whether NUMETAL_STANDIN_GPUS=all lists it.

  uint64_t registry_id() const { return std::hash<std::string_view>()(name); }
  bool apple_silicon() const { return apple_family >= 7; }
  bool flushes_subnormals() const { return apple_family > 0; }
  bool int64() const { return metal3 || apple_family >= 3; }
  bool tier2_argument_buffers() const { return !paravirtual; }
};

constexpr size_t kMaxBufferBytes = size_t{16} << 30;
constexpr size_t kMaxThreadgroupBytes = 32768;
constexpr size_t kBufferSlots = 31, kTextureSlots = 128, kSamplerSlots = 16;

using Command = std::function<void()>;

// It lives as long as the process.
class Gpu {
 public:
  explicit Gpu(const Model& posed_model);

  // What the host changed in managed storage reaches the GPU with the next commit, and no sooner.
  void upload_with_next_commit(Command upload);
  std::vector<Command> take_uploads();

  const Model& model;
  // It holds the GPU's side of memory, and runs its kernels at the model's SIMD width.
  const std::unique_ptr<numetal::driver::Device> cpu;
  // Textures come from this one, where they are a single copy.
  const std::unique_ptr<numetal::driver::Device> unified_cpu;
  id<MTLDevice> device;
  std::atomic<int> making_functions{0};

 private:
  std::mutex mutex_;
  std::vector<Command> uploads_;
};

// The models that NUMETAL_STANDIN_GPUS names.
std::vector<const Model*> chosen_models();

}  // namespace standin
