#include "standin/metal/shaders/reflection.h"

#include "standin/metal/control.h"
#include "standin/metal/objc/objects.h"

using standin::Reply;

namespace {

// At most one of the objects is not nil.
struct Described {
  MTLDataType data_type;
  MTLStructType* structure;
  MTLArrayType* array;
  MTLPointerType* pointer;
  MTLTextureReferenceType* texture;
};

Described read_type(Reply& reply);

}  // namespace

@implementation MTLStructMember {
  Described _type;
}
- (instancetype)initWithReply:(Reply&)reply {
  _name = standin::make_string(reply.text());
  _offset = reply.number();
  _argumentIndex = reply.number();
  _type = read_type(reply);
  _dataType = _type.data_type;
  return self;
}
- (MTLStructType*)structType {
  return _type.structure;
}
- (MTLArrayType*)arrayType {
  return _type.array;
}
- (MTLPointerType*)pointerType {
  return _type.pointer;
}
- (MTLTextureReferenceType*)textureReferenceType {
  return _type.texture;
}
@end

@implementation MTLStructType
- (instancetype)initWithReply:(Reply&)reply {
  NSMutableArray<MTLStructMember*>* members = [[NSMutableArray alloc] init];
  for (long left = reply.number(); left > 0; --left) {
    [members addObject:[[MTLStructMember alloc] initWithReply:reply]];
  }
  _members = members;
  return self;
}
@end

@implementation MTLArrayType {
  Described _element;
}
- (instancetype)initWithReply:(Reply&)reply {
  _arrayLength = reply.number();
  _stride = reply.number();
  _element = read_type(reply);
  _elementType = _element.data_type;
  return self;
}
- (MTLStructType*)elementStructType {
  return _element.structure;
}
- (MTLArrayType*)elementArrayType {
  return _element.array;
}
- (MTLPointerType*)elementPointerType {
  return _element.pointer;
}
- (MTLTextureReferenceType*)elementTextureReferenceType {
  return _element.texture;
}
@end

@implementation MTLPointerType {
  Described _element;
}
- (instancetype)initWithReply:(Reply&)reply {
  _access = reply.choice<MTLBindingAccess>();
  _dataSize = reply.number();
  _alignment = reply.number();
  _element = read_type(reply);
  _elementType = _element.data_type;
  return self;
}
- (MTLStructType*)elementStructType {
  return _element.structure;
}
- (MTLArrayType*)elementArrayType {
  return _element.array;
}
@end

@implementation MTLTextureReferenceType
- (instancetype)initWithReply:(Reply&)reply {
  _textureType = reply.choice<MTLTextureType>();
  _textureDataType = reply.choice<MTLDataType>();
  _access = reply.choice<MTLBindingAccess>();
  return self;
}
@end

@implementation StandinBinding {
  Described _described;
}
@synthesize name = _name, type = _type, index = _index, access = _access,
            arrayLength = _arrayLength, used = _used;

- (instancetype)initWithReply:(Reply&)reply {
  _name = standin::make_string(reply.text());
  _type = reply.choice<MTLBindingType>();
  _index = reply.number();
  _arrayLength = reply.number();
  _used = reply.number() != 0;
  _described = read_type(reply);
  _access = _described.pointer ? _described.pointer.access : _described.texture.access;
  return self;
}

// Metal has a class for each kind, which answers only its own questions.
- (const Described&)describedAs:(MTLBindingType)expected {
  standin::require(_type == expected, "a binding was asked about as one of another kind");
  return _described;
}
- (MTLPointerType*)bufferPointerType {
  return [self describedAs:MTLBindingTypeBuffer].pointer;
}
- (NSUInteger)bufferAlignment {
  return self.bufferPointerType.alignment;
}
- (NSUInteger)bufferDataSize {
  return self.bufferPointerType.dataSize;
}
- (MTLDataType)bufferDataType {
  return self.bufferPointerType.elementType;
}
- (MTLStructType*)bufferStructType {
  return self.bufferPointerType.elementStructType;
}
- (NSUInteger)threadgroupMemoryAlignment {
  return [self describedAs:MTLBindingTypeThreadgroupMemory].pointer.alignment;
}
- (NSUInteger)threadgroupMemoryDataSize {
  return [self describedAs:MTLBindingTypeThreadgroupMemory].pointer.dataSize;
}
- (MTLTextureType)textureType {
  return [self describedAs:MTLBindingTypeTexture].texture.textureType;
}
- (MTLDataType)textureDataType {
  return [self describedAs:MTLBindingTypeTexture].texture.textureDataType;
}
- (BOOL)isDepthTexture {
  return [self describedAs:MTLBindingTypeTexture].texture.isDepthTexture;
}
@end

@implementation MTLArgument
- (instancetype)initWithBinding:(StandinBinding*)binding {
  _type = static_cast<MTLArgumentType>(binding.type);
  _index = binding.index;
  _arrayLength = binding.arrayLength;
  return self;
}
@end

@implementation MTLComputePipelineReflection
- (instancetype)initWithBindings:(const std::vector<StandinBinding*>&)given {
  NSMutableArray* bindings = [[NSMutableArray alloc] init];
  NSMutableArray* arguments = [[NSMutableArray alloc] init];
  for (StandinBinding* binding : given) {
    if (binding.arrayLength == 0) continue;
    [bindings addObject:binding];
    [arguments addObject:[[MTLArgument alloc] initWithBinding:binding]];
  }
  _bindings = bindings;
  _arguments = arguments;
  return self;
}
@end

@implementation MTLFunctionConstant
- (instancetype)initWithReply:(Reply&)reply {
  _name = standin::make_string(reply.text());
  _type = reply.choice<MTLDataType>();
  _index = reply.number();
  _required = reply.number() != 0;
  return self;
}
@end

namespace {

Described read_type(Reply& reply) {
  Described described{};
  described.data_type = reply.choice<MTLDataType>();
  if (described.data_type == MTLDataTypeStruct) {
    described.structure = [[MTLStructType alloc] initWithReply:reply];
  } else if (described.data_type == MTLDataTypeArray) {
    described.array = [[MTLArrayType alloc] initWithReply:reply];
  } else if (described.data_type == MTLDataTypePointer) {
    described.pointer = [[MTLPointerType alloc] initWithReply:reply];
  } else if (described.data_type == MTLDataTypeTexture) {
    described.texture = [[MTLTextureReferenceType alloc] initWithReply:reply];
  }
  return described;
}

}  // namespace

namespace standin {

MTLComputePipelineReflection* make_reflection(const std::vector<StandinBinding*>& bindings) {
  return [[MTLComputePipelineReflection alloc] initWithBindings:bindings];
}

MTLFunctionConstant* read_function_constant(Reply& reply) {
  return [[MTLFunctionConstant alloc] initWithReply:reply];
}

}  // namespace standin
