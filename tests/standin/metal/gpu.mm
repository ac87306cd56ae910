#include "standin/metal/gpu.h"

#include <cstdlib>
#include <sstream>
#include <utility>

#include "standin/metal/control.h"

namespace standin {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;

// Not in order of merit, since Metal's list is not.
constexpr Model kModels[] = {
    {.key = "integrated",
     .name = "Stand-in Intel Graphics",
     .low_power = true,
     .working_set_bytes = 3 * kGiB / 2},
    {.key = "paravirtual",
     .name = "Stand-in Apple Paravirtual device",
     .apple_family = 5,
     .paravirtual = true},
    {.key = "apple",
     .name = "Stand-in Apple M1",
     .apple_family = 7,
     .metal3 = true,
     .working_set_bytes = 5 * kGiB,
     .cores = 8},
    {.key = "ultra",
     .name = "Stand-in Apple M2 Ultra",
     .apple_family = 8,
     .metal3 = true,
     .working_set_bytes = 48 * kGiB,
     .cores = 76,
     .in_all = false},
    {.key = "discrete",
     .name = "Stand-in AMD Radeon Pro",
     .metal3 = true,
     .unified_memory = false,
     .simd_width = 64,
     .working_set_bytes = 4 * kGiB,
     .cores = 20},
};

std::unique_ptr<numetal::driver::Device> cpu_with_simd_width(uint32_t width) {
  return std::move(numetal::driver::cpu_devices()[width == 64 ? 1 : 0]);
}

}  // namespace

Gpu::Gpu(const Model& posed_model)
    : model(posed_model),
      cpu(cpu_with_simd_width(model.simd_width)),
      unified_cpu(cpu_with_simd_width(32)) {}

void Gpu::upload_with_next_commit(Command upload) {
  std::lock_guard lock(mutex_);
  uploads_.push_back(std::move(upload));
}

std::vector<Command> Gpu::take_uploads() {
  std::lock_guard lock(mutex_);
  return std::exchange(uploads_, {});
}

std::vector<const Model*> chosen_models() {
  const char* setting = std::getenv("NUMETAL_STANDIN_GPUS");
  std::istringstream keys(setting ? setting : "");
  std::vector<const Model*> chosen;
  for (std::string key; std::getline(keys, key, ',');) {
    const size_t before = chosen.size();
    for (const Model& model : kModels) {
      if ((key == "all" && model.in_all) || key == model.key) chosen.push_back(&model);
    }
    require(
        chosen.size() > before,
        "NUMETAL_STANDIN_GPUS takes all, or some of apple,discrete,integrated,paravirtual,ultra");
  }
  return chosen;
}

}  // namespace standin
