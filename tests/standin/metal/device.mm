#include "standin/metal/commands/command_buffer.h"
#include "standin/metal/control.h"
#include "standin/metal/objc/objects.h"
#include "standin/metal/resources.h"
#include "standin/metal/shaders/library.h"

@interface StandinDevice : NSObject <MTLDevice>
@end

@implementation StandinDevice {
  standin::Gpu* _gpu;
}
@synthesize shouldMaximizeConcurrentCompilation = _shouldMaximizeConcurrentCompilation;

- (instancetype)initWithModel:(const standin::Model&)model {
  _gpu = new standin::Gpu(model);
  _gpu->device = self;
  return self;
}

- (NSString*)name {
  return standin::make_string(_gpu->model.name);
}
- (uint64_t)registryID {
  return _gpu->model.registry_id();
}
- (BOOL)isLowPower {
  return _gpu->model.low_power;
}
- (BOOL)isHeadless {
  return NO;
}
- (BOOL)isRemovable {
  return NO;
}
- (BOOL)hasUnifiedMemory {
  return _gpu->model.unified_memory;
}
- (uint64_t)recommendedMaxWorkingSetSize {
  return _gpu->model.working_set_bytes;
}
- (NSUInteger)maxBufferLength {
  return standin::kMaxBufferBytes;
}
- (MTLSize)maxThreadsPerThreadgroup {
  return {1024, 1024, 1024};
}
- (NSUInteger)maxThreadgroupMemoryLength {
  return standin::kMaxThreadgroupBytes;
}
- (MTLArgumentBuffersTier)argumentBuffersSupport {
  return _gpu->model.tier2_argument_buffers() ? MTLArgumentBuffersTier2 : MTLArgumentBuffersTier1;
}
- (MTLReadWriteTextureTier)readWriteTextureSupport {
  return MTLReadWriteTextureTier2;
}
- (BOOL)supports32BitFloatFiltering {
  return YES;
}

- (void)setShouldMaximizeConcurrentCompilation:(BOOL)maximize {
  standin::require(_gpu->model.apple_family > 0,
                   "shouldMaximizeConcurrentCompilation crashes on Intel Macs");
  _shouldMaximizeConcurrentCompilation = maximize;
  standin::counts.concurrent_compilers += maximize;
}

- (BOOL)supportsFamily:(MTLGPUFamily)family {
  if (family == MTLGPUFamilyMac2) return YES;
  if (family == MTLGPUFamilyMetal3) return _gpu->model.metal3;
  return family >= MTLGPUFamilyApple1 && family < MTLGPUFamilyApple1 + _gpu->model.apple_family;
}

- (id<MTLCommandQueue>)newCommandQueue {
  return standin::new_command_queue(_gpu);
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options {
  return [[StandinBuffer alloc] initWithGpu:_gpu length:length options:options];
}

- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)pages
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:(MTLBufferDeallocator)deallocator {
  standin::require(!deallocator, "the stand-in calls no deallocator");
  return [[StandinBuffer alloc] initWithGpu:_gpu pages:pages length:length options:options];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [[StandinTexture alloc] initWithGpu:_gpu descriptor:descriptor];
}

- (id<MTLSamplerState>)newSamplerStateWithDescriptor:(MTLSamplerDescriptor*)descriptor {
  return [[StandinSampler alloc] initWithGpu:_gpu descriptor:descriptor];
}

- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error {
  return [[StandinLibrary alloc] initWithGpu:_gpu
                                      source:standin::bytes_of_string(source)
                                     options:options
                                       error:error];
}

- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error {
  return [[StandinLibrary alloc] initWithGpu:_gpu
                                    metallib:standin::bytes_of_data(data)
                                       error:error];
}

- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                             error:(NSError**)error {
  return [[StandinPipeline alloc] initWithGpu:_gpu function:function error:error];
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                options:(MTLPipelineOption)options
                             reflection:(MTLComputePipelineReflection**)reflection
                                  error:(NSError**)error {
  StandinPipeline* pipeline = [[StandinPipeline alloc] initWithGpu:_gpu
                                                          function:function
                                                             error:error];
  if (options == (MTLPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo)) {
    *reflection = [pipeline reflection];
  }
  return pipeline;
}

- (id<MTLLogState>)newLogStateWithDescriptor:(MTLLogStateDescriptor*)descriptor
                                       error:(NSError**)error {
  return standin::new_log_state(_gpu, descriptor);
}
@end

NSArray<id<MTLDevice>>* MTLCopyAllDevices() {
  // A plain pointer, so that the devices outlive the static objects that may still use them.
  static void* const devices = [] {
    NSMutableArray* made = [[NSMutableArray alloc] init];
    for (const standin::Model* model : standin::chosen_models()) {
      [made addObject:[[StandinDevice alloc] initWithModel:*model]];
    }
    return (__bridge_retained void*)made;
  }();
  return (__bridge NSArray*)devices;
}

id<MTLDevice> MTLCreateSystemDefaultDevice() {
  for (id<MTLDevice> device in MTLCopyAllDevices()) return device;
  return nil;
}
