// The part of Metal Performance Shaders that the driver uses.
#pragma once

#import <Metal/Metal.h>

enum MPSDataType : uint32_t {
  MPSDataTypeFloat16 = 0x10000010,
  MPSDataTypeFloat32 = 0x10000020,
};

extern "C" BOOL MPSSupportsMTLDevice(id<MTLDevice> device);

@interface MPSMatrixDescriptor : NSObject
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                matrices:(NSUInteger)matrices
                                rowBytes:(NSUInteger)rowBytes
                             matrixBytes:(NSUInteger)matrixBytes
                                dataType:(MPSDataType)dataType;
@end

@interface MPSMatrix : NSObject
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSMatrixDescriptor*)descriptor;
@end

@interface MPSVectorDescriptor : NSObject
+ (instancetype)vectorDescriptorWithLength:(NSUInteger)length dataType:(MPSDataType)dataType;
@end

@interface MPSVector : NSObject
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSVectorDescriptor*)descriptor;
@end

@interface MPSMatrixMultiplication : NSObject
@property(nonatomic) NSUInteger batchSize;
- (instancetype)initWithDevice:(id<MTLDevice>)device
                 transposeLeft:(BOOL)transposeLeft
                transposeRight:(BOOL)transposeRight
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)interior
                         alpha:(double)alpha
                          beta:(double)beta;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                   leftMatrix:(MPSMatrix*)left
                  rightMatrix:(MPSMatrix*)right
                 resultMatrix:(MPSMatrix*)result;
@end

@interface MPSMatrixSum : NSObject
- (instancetype)initWithDevice:(id<MTLDevice>)device
                         count:(NSUInteger)count
                          rows:(NSUInteger)rows
                       columns:(NSUInteger)columns
                     transpose:(BOOL)transpose;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
               sourceMatrices:(NSArray<MPSMatrix*>*)sources
                 resultMatrix:(MPSMatrix*)result
                  scaleVector:(MPSVector*)scales
                 offsetVector:(MPSVector*)offsets
                   biasVector:(MPSVector*)bias
                   startIndex:(NSUInteger)start;
@end
