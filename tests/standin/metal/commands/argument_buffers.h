// Argument encoders, and the rule that what an argument buffer names must be resident.
#pragma once

#include "standin/metal/resources.h"
#include "standin/metal/shaders/kernel.h"

namespace standin {

id<MTLArgumentEncoder> new_argument_encoder(Gpu* gpu, std::shared_ptr<const ArgumentTable> table);

struct Resident {
  StandinResource* resource;
  size_t length;  // How many handles name it: a buffer's bytes, or one.
  MTLResourceUsage usage;
};
using Residents = std::map<uint64_t, Resident>;  // By handle.

// Checks argument buffers against what is resident, for the length of one dispatch.
//
// Nothing tells how many structs a buffer holds, and past the last there is garbage. So a bad
// handle in the first struct is a misuse, while one in a later struct is made null: the kernel
// then faults if it does use it.
class ResidencyCheck {
 public:
  explicit ResidencyCheck(const Residents& residents) : residents_(residents) {}
  ~ResidencyCheck();

  void check(const ArgumentTable& table, StandinBuffer* buffer, size_t offset);

 private:
  const Residents::value_type* find(uint64_t handle, bool writable) const;

  const Residents& residents_;
  std::vector<std::pair<uint64_t*, uint64_t>> hidden_;
};

}  // namespace standin
