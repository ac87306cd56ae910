// Builds Metal's reflection objects from the fields that reflection.py writes.
#pragma once

#import <Metal/Metal.h>

#include "standin/metal/shaders/compiler.h"

// One class serves for every kind of binding. There is one for each slot: in an array of textures
// or samplers all but the first have an arrayLength of 0, and reflection leaves them out.
@interface StandinBinding : NSObject <MTLBufferBinding, MTLThreadgroupBinding, MTLTextureBinding>
- (instancetype)initWithReply:(standin::Reply&)reply;
@end

namespace standin {

MTLComputePipelineReflection* make_reflection(const std::vector<StandinBinding*>& bindings);
MTLFunctionConstant* read_function_constant(Reply& reply);

}  // namespace standin
