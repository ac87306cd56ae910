// Runs one dispatch on all cores.
#pragma once

#include <span>

#include "core/memory/formats.h"
#include "cpu/abi.h"
#include "cpu/memory.h"
#include "cpu/program.h"

namespace numetal::cpu {

// What a parameter receives: `value`, or else that much of its worker's threadgroup memory.
struct Word {
  uint64_t value = 0;
  uint32_t threadgroup_bytes = 0;
};

struct Grid {
  Size3 size, group_size;
  bool whole_groups = false;  // As in driver::Dispatch.
};

// Called on the worker, around each threadgroup. The launch is that worker's own copy.
class GroupObserver {
 public:
  virtual ~GroupObserver() = default;
  virtual void begin(abi::Launch& launch, const abi::Group& group) = 0;
  virtual void end(const abi::Launch& launch, const abi::Group& group) = 0;
};

// Returns when every thread has finished. `arguments` follow the program's signature.
void run_grid(Program& program, const Grid& grid, std::span<const Word> arguments,
              GroupObserver* observer = nullptr);
// The same on this thread only, so it never waits for another caller's turn at the pool. It grows
// `workspace` as it needs, so that a thread of the user's is left with no memory of ours.
void run_grid_alone(const Program& program, const Grid& grid, std::span<const Word> arguments,
                    Memory& workspace);

}  // namespace numetal::cpu
