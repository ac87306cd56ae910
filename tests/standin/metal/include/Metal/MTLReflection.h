#pragma once

#import <Metal/MTLResources.h>

enum MTLDataType : NSUInteger {
  MTLDataTypeNone = 0,
  MTLDataTypeStruct = 1,
  MTLDataTypeArray = 2,
  MTLDataTypeFloat = 3,
  MTLDataTypeFloat4x4 = 15,
  MTLDataTypeHalf = 16,
  MTLDataTypeHalf4x4 = 28,
  MTLDataTypeInt = 29,
  MTLDataTypeInt4 = 32,
  MTLDataTypeUInt = 33,
  MTLDataTypeUInt4 = 36,
  MTLDataTypeShort = 37,
  MTLDataTypeShort4 = 40,
  MTLDataTypeUShort = 41,
  MTLDataTypeUShort4 = 44,
  MTLDataTypeChar = 45,
  MTLDataTypeChar4 = 48,
  MTLDataTypeUChar = 49,
  MTLDataTypeUChar4 = 52,
  MTLDataTypeBool = 53,
  MTLDataTypeBool4 = 56,
  MTLDataTypeTexture = 58,
  MTLDataTypeSampler = 59,
  MTLDataTypePointer = 60,
  MTLDataTypeLong = 81,
  MTLDataTypeLong4 = 84,
  MTLDataTypeULong = 85,
  MTLDataTypeULong4 = 88,
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  MTLDataTypeBFloat API_AVAILABLE(macos(14.0)) = 121,
  MTLDataTypeBFloat4 API_AVAILABLE(macos(14.0)) = 124,
#endif
};

enum MTLBindingType : NSInteger {
  MTLBindingTypeBuffer = 0,
  MTLBindingTypeThreadgroupMemory = 1,
  MTLBindingTypeTexture = 2,
  MTLBindingTypeSampler = 3,
};

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
enum MTLBindingAccess : NSUInteger {
  MTLBindingAccessReadOnly = 0,
  MTLBindingAccessReadWrite = 1,
  MTLBindingAccessWriteOnly = 2,
};
#define STANDIN_ACCESS MTLBindingAccess
#else
enum MTLArgumentAccess : NSUInteger {};
#define STANDIN_ACCESS MTLArgumentAccess
#endif

@class MTLArrayType, MTLStructType;

@interface MTLPointerType : NSObject
@property(nonatomic, readonly) MTLDataType elementType;
@property(nonatomic, readonly) STANDIN_ACCESS access;
@property(nonatomic, readonly) NSUInteger alignment;
@property(nonatomic, readonly) NSUInteger dataSize;
- (MTLStructType*)elementStructType;
- (MTLArrayType*)elementArrayType;
@end

@interface MTLTextureReferenceType : NSObject
@property(nonatomic, readonly) MTLDataType textureDataType;
@property(nonatomic, readonly) MTLTextureType textureType;
@property(nonatomic, readonly) STANDIN_ACCESS access;
@property(nonatomic, readonly) BOOL isDepthTexture;
@end

@interface MTLArrayType : NSObject
@property(nonatomic, readonly) MTLDataType elementType;
@property(nonatomic, readonly) NSUInteger arrayLength;
@property(nonatomic, readonly) NSUInteger stride;
- (MTLStructType*)elementStructType;
- (MTLArrayType*)elementArrayType;
- (MTLPointerType*)elementPointerType;
- (MTLTextureReferenceType*)elementTextureReferenceType;
@end

@interface MTLStructMember : NSObject
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) NSUInteger offset;
@property(nonatomic, readonly) MTLDataType dataType;
@property(nonatomic, readonly) NSUInteger argumentIndex;
- (MTLStructType*)structType;
- (MTLArrayType*)arrayType;
- (MTLPointerType*)pointerType;
- (MTLTextureReferenceType*)textureReferenceType;
@end

@interface MTLStructType : NSObject
@property(nonatomic, readonly) NSArray<MTLStructMember*>* members;
@end

@protocol MTLBinding <NSObject>
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) MTLBindingType type;
@property(nonatomic, readonly) STANDIN_ACCESS access;
@property(nonatomic, readonly) NSUInteger index;
@property(nonatomic, readonly, getter=isUsed) BOOL used;
@end

@protocol MTLBufferBinding <MTLBinding>
@property(nonatomic, readonly) NSUInteger bufferAlignment;
@property(nonatomic, readonly) NSUInteger bufferDataSize;
@property(nonatomic, readonly) MTLDataType bufferDataType;
@property(nonatomic, readonly) MTLStructType* bufferStructType;
@property(nonatomic, readonly) MTLPointerType* bufferPointerType;
@end

@protocol MTLThreadgroupBinding <MTLBinding>
@property(nonatomic, readonly) NSUInteger threadgroupMemoryAlignment;
@property(nonatomic, readonly) NSUInteger threadgroupMemoryDataSize;
@end

@protocol MTLTextureBinding <MTLBinding>
@property(nonatomic, readonly) MTLTextureType textureType;
@property(nonatomic, readonly) MTLDataType textureDataType;
@property(nonatomic, readonly, getter=isDepthTexture) BOOL depthTexture;
@property(nonatomic, readonly) NSUInteger arrayLength;
@end

enum MTLArgumentType : NSUInteger {
  MTLArgumentTypeSampler = 3,
};

@interface MTLArgument : NSObject
@property(nonatomic, readonly) MTLArgumentType type;
@property(nonatomic, readonly) NSUInteger index;
@property(nonatomic, readonly) NSUInteger arrayLength;
@end

@interface MTLComputePipelineReflection : NSObject
@property(nonatomic, readonly) NSArray<MTLArgument*>* arguments STANDIN_DEPRECATED(13.0);
@property(nonatomic, readonly) NSArray<id<MTLBinding>>* bindings;
@end
