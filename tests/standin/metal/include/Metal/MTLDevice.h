#pragma once

#import <Metal/MTLCommands.h>

enum MTLGPUFamily : NSInteger {
  MTLGPUFamilyApple1 = 1001,
  MTLGPUFamilyApple3 = 1003,
  MTLGPUFamilyApple4 = 1004,
  MTLGPUFamilyApple7 = 1007,
  MTLGPUFamilyMac2 = 2002,
  MTLGPUFamilyMetal3 = 5001,
};

enum MTLArgumentBuffersTier : NSUInteger {
  MTLArgumentBuffersTier1 = 0,
  MTLArgumentBuffersTier2 = 1,
};

enum MTLReadWriteTextureTier : NSUInteger {
  MTLReadWriteTextureTierNone = 0,
  MTLReadWriteTextureTier1 = 1,
  MTLReadWriteTextureTier2 = 2,
};

typedef NSUInteger MTLPipelineOption;
enum : MTLPipelineOption {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  MTLPipelineOptionBindingInfo = 1,
#endif
  MTLPipelineOptionBufferTypeInfo = 2,
};

typedef void (^MTLBufferDeallocator)(void*, NSUInteger);

@protocol MTLDevice <NSObject>
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) uint64_t registryID;
@property(nonatomic, readonly, getter=isLowPower) BOOL lowPower;
@property(nonatomic, readonly, getter=isHeadless) BOOL headless;
@property(nonatomic, readonly, getter=isRemovable) BOOL removable;
@property(nonatomic, readonly) BOOL hasUnifiedMemory;
@property(nonatomic, readonly) uint64_t recommendedMaxWorkingSetSize;
@property(nonatomic, readonly) NSUInteger maxBufferLength;
@property(nonatomic, readonly) MTLSize maxThreadsPerThreadgroup;
@property(nonatomic, readonly) NSUInteger maxThreadgroupMemoryLength;
@property(nonatomic, readonly) MTLArgumentBuffersTier argumentBuffersSupport;
@property(nonatomic, readonly) MTLReadWriteTextureTier readWriteTextureSupport;
@property(nonatomic, readonly) BOOL supports32BitFloatFiltering;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130300
@property(nonatomic) BOOL shouldMaximizeConcurrentCompilation API_AVAILABLE(macos(13.3));
#endif
- (BOOL)supportsFamily:(MTLGPUFamily)family;

- (id<MTLCommandQueue>)newCommandQueue;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)pages
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:(MTLBufferDeallocator)deallocator;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor;
- (id<MTLSamplerState>)newSamplerStateWithDescriptor:(MTLSamplerDescriptor*)descriptor;
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error;
- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error;
- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                             error:(NSError**)error;
- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                options:(MTLPipelineOption)options
                             reflection:(MTLComputePipelineReflection**)reflection
                                  error:(NSError**)error;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
- (id<MTLLogState>)newLogStateWithDescriptor:(MTLLogStateDescriptor*)descriptor
                                       error:(NSError**)error API_AVAILABLE(macos(15.0));
#endif
@end

extern "C" NSArray<id<MTLDevice>>* MTLCopyAllDevices(void) NS_RETURNS_RETAINED;
extern "C" id<MTLDevice> MTLCreateSystemDefaultDevice(void) NS_RETURNS_RETAINED;
