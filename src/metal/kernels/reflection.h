// Metal's reflection, turned into the signature that every driver gives.
#pragma once

#import <Metal/Metal.h>

#include <vector>

#include "core/signature.h"

namespace numetal::metal {

// How an argument encoder numbers the parts of a type. The tree has the shape of its Type.
struct ArgumentIndexes {
  NSUInteger first = 0;  // Counted from the start of the enclosing struct.
  NSUInteger count = 1;
  std::vector<ArgumentIndexes> parts;  // One for each member, or one for the element.
};

struct ReflectedParameter {
  Parameter parameter;
  ArgumentIndexes indexes;
  bool used = true;
};

// In a signature's order. Throws CompileError for a parameter of a kind that cannot be bound.
std::vector<ReflectedParameter> reflect(const std::string& kernel,
                                        MTLComputePipelineReflection* reflection);

}  // namespace numetal::metal
