// Libraries, functions and pipelines.
#pragma once

#include "standin/metal/shaders/kernel.h"
#include "standin/metal/shaders/program.h"

@interface StandinLibrary : NSObject <MTLLibrary>
- (instancetype)initWithGpu:(standin::Gpu*)gpu
                     source:(const std::string&)source
                    options:(MTLCompileOptions*)options
                      error:(NSError**)error;
// The stand-in's .metallib is "MTLB", and then MSL source.
- (instancetype)initWithGpu:(standin::Gpu*)gpu
                   metallib:(const std::string&)bytes
                      error:(NSError**)error;
@end

@interface StandinPipeline : NSObject <MTLComputePipelineState> {
 @public
  standin::Gpu* gpu;
  std::string name;
  bool logs;
  bool texture_atomics;  // Whether its source calls any.
  std::shared_ptr<const standin::Kernel> kernel;
  std::unique_ptr<standin::Program> program;
}
- (instancetype)initWithGpu:(standin::Gpu*)owner
                   function:(id<MTLFunction>)function
                      error:(NSError**)error;
- (MTLComputePipelineReflection*)reflection;
// The same kernel with loops that count their turns. Only a running command may ask for it.
- (const standin::Program*)countingProgram;
@end
