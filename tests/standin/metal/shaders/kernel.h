// A compiled kernel, with all that Metal knows of it, of which reflection tells only part.
#pragma once

#include <map>

#include "standin/metal/gpu.h"
#include "standin/metal/shaders/reflection.h"

namespace standin {

// One struct of an argument buffer.
struct ArgumentTable {
  struct Slot {
    size_t offset;
    MTLDataType type;
    bool writable;
    std::shared_ptr<const ArgumentTable> pointee;  // Of a pointer to another argument buffer.
  };

  size_t size, alignment;
  std::map<NSUInteger, Slot> slots;  // By argument index.
};

struct Parameter {
  bool constant;  // In the constant address space.
  std::shared_ptr<const ArgumentTable> table;
  StandinBinding* binding;
};

struct Kernel {
  explicit Kernel(Reply reply);
  // Why this GPU's compiler would refuse it, 64-bit integers apart, or nothing.
  std::string refusal(const Model& model) const;
  bool has_int64_buffer() const;

  numetal::driver::Image image;
  std::vector<Parameter> parameters;  // In the image's order.
};

}  // namespace standin
