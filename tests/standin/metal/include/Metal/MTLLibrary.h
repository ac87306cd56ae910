#pragma once

#import <Metal/MTLReflection.h>

enum MTLLanguageVersion : NSUInteger {
  MTLLanguageVersion3_0 = 3 << 16,
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  MTLLanguageVersion3_1 API_AVAILABLE(macos(14.0)) = (3 << 16) + 1,
#endif
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  MTLLanguageVersion3_2 API_AVAILABLE(macos(15.0)) = (3 << 16) + 2,
#endif
};

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
enum MTLMathMode : NSInteger {
  MTLMathModeSafe API_AVAILABLE(macos(15.0)) = 0,
  MTLMathModeFast API_AVAILABLE(macos(15.0)) = 2,
};

enum MTLMathFloatingPointFunctions : NSInteger {
  MTLMathFloatingPointFunctionsFast API_AVAILABLE(macos(15.0)) = 0,
  MTLMathFloatingPointFunctionsPrecise API_AVAILABLE(macos(15.0)) = 1,
};
#endif

@interface MTLCompileOptions : NSObject
@property(nonatomic) MTLLanguageVersion languageVersion;
@property(nonatomic) BOOL fastMathEnabled STANDIN_DEPRECATED(15.0);
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
@property(nonatomic) MTLMathMode mathMode API_AVAILABLE(macos(15.0));
@property(nonatomic)
    MTLMathFloatingPointFunctions mathFloatingPointFunctions API_AVAILABLE(macos(15.0));
@property(nonatomic) BOOL enableLogging API_AVAILABLE(macos(15.0));
#endif
@end

@interface MTLFunctionConstant : NSObject
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) MTLDataType type;
@property(nonatomic, readonly) NSUInteger index;
@property(nonatomic, readonly) BOOL required;
@end

@interface MTLFunctionConstantValues : NSObject
- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index;
@end

@protocol MTLArgumentEncoder <NSObject>
@property(nonatomic, readonly) NSUInteger encodedLength;
@property(nonatomic, readonly) NSUInteger alignment;
- (void)setArgumentBuffer:(id<MTLBuffer>)buffer
              startOffset:(NSUInteger)offset
             arrayElement:(NSUInteger)element;
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index;
- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index;
- (void*)constantDataAtIndex:(NSUInteger)index;
- (id<MTLArgumentEncoder>)newArgumentEncoderForBufferAtIndex:(NSUInteger)index;
@end

enum MTLFunctionType : NSUInteger {
  MTLFunctionTypeVertex = 1,
  MTLFunctionTypeKernel = 3,
};

@protocol MTLFunction <NSObject>
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) MTLFunctionType functionType;
@property(nonatomic, readonly)
    NSDictionary<NSString*, MTLFunctionConstant*>* functionConstantsDictionary;
- (id<MTLArgumentEncoder>)newArgumentEncoderWithBufferIndex:(NSUInteger)index;
@end

enum MTLLibraryError : NSUInteger {
  MTLLibraryErrorUnsupported = 1,
  MTLLibraryErrorCompileFailure = 3,
  MTLLibraryErrorCompileWarning = 4,
  MTLLibraryErrorFunctionNotFound = 5,
};

@protocol MTLLibrary <NSObject>
@property(nonatomic, readonly) NSArray<NSString*>* functionNames;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error;
@end

@protocol MTLComputePipelineState <NSObject>
@property(nonatomic, readonly) NSUInteger maxTotalThreadsPerThreadgroup;
@property(nonatomic, readonly) NSUInteger threadExecutionWidth;
@property(nonatomic, readonly) NSUInteger staticThreadgroupMemoryLength;
@end
