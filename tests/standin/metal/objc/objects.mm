// Foundation.
#include "standin/metal/objc/objects.h"

#include <vector>

#include "standin/metal/control.h"
#include "standin/metal/objc/runtime.h"

@implementation NSObject
+ (instancetype)alloc {
  return (__bridge_transfer id)standin_allocate((__bridge void*)self);
}
- (instancetype)init {
  return self;
}
+ (Class)class {
  return self;
}
- (BOOL)respondsToSelector:(SEL)selector {
  return standin_responds((__bridge void*)self, (const void*)selector);
}
- (BOOL)isKindOfClass:(Class)other {
  return standin_is_kind_of((__bridge void*)self, (__bridge void*)other);
}
- (void)dealloc {
}
@end

@implementation NSString {
 @public
  std::string _text;
}
- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)length
                     encoding:(NSUInteger)encoding {
  standin::require(encoding == NSUTF8StringEncoding, "the stand-in's strings are UTF-8");
  _text.assign(static_cast<const char*>(bytes), length);
  return self;
}
- (const char*)UTF8String {
  return _text.c_str();
}
@end

// Every array that the stand-in makes is an NSMutableArray.
#pragma clang diagnostic ignored "-Wincomplete-implementation"
@implementation NSArray
@dynamic count;
@end

@implementation NSMutableArray {
  std::vector<id> _objects;
}
- (NSUInteger)count {
  return _objects.size();
}
- (void)addObject:(id)object {
  standin::require(object != nil, "an NSArray cannot hold nil");
  _objects.push_back(object);
}
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained*)objects
                                    count:(NSUInteger)count {
  state->itemsPtr = objects;
  state->mutationsPtr = state->extra;
  NSUInteger given = 0;
  while (given < count && state->state < _objects.size())
    objects[given++] = _objects[state->state++];
  return given;
}
@end

@interface NSDictionary ()
@property(nonatomic) NSArray* allValues;
@end

@implementation NSDictionary {
 @public
  std::map<std::string, id> _entries;
}
- (id)objectForKey:(id)key {
  const auto found = _entries.find(standin::bytes_of_string(key));
  return found == _entries.end() ? nil : found->second;
}
- (NSUInteger)count {
  return _allValues.count;
}
@end

@interface NSNumber ()
@property(nonatomic) NSUInteger unsignedIntegerValue;
@end

@implementation NSNumber
@end

@interface NSException ()
@property(nonatomic) NSString* name;
@property(nonatomic) NSString* reason;
@end

@implementation NSException
@end

void standin_raise(const char* reason) {
  NSException* exception = [[NSException alloc] init];
  exception.name = standin::make_string("StandinException");
  exception.reason = standin::make_string(reason);
  @throw exception;
}

@interface NSError ()
@property(nonatomic) NSInteger code;
@property(nonatomic) NSString* localizedDescription;
@end

@implementation NSError
@end

@implementation NSURL
+ (NSURL*)fileURLWithPath:(NSString*)path {
  standin::require(path != nil, "fileURLWithPath: raises an exception for nil");
  NSURL* url = [[NSURL alloc] init];
  url->_path = path;
  return url;
}
@end

dispatch_data_t dispatch_data_create(const void* bytes, size_t length, dispatch_queue_t,
                                     dispatch_block_t destructor) {
  standin::require(!destructor, "the stand-in's dispatch data is always a copy");
  return [[NSString alloc] initWithBytes:bytes length:length encoding:NSUTF8StringEncoding];
}

namespace standin {

NSString* make_string(const std::string& text) {
  return [[NSString alloc] initWithBytes:text.data()
                                  length:text.size()
                                encoding:NSUTF8StringEncoding];
}

NSError* make_error(NSInteger code, const std::string& description) {
  NSError* error = [[NSError alloc] init];
  error.code = code;
  error.localizedDescription = make_string(description);
  return error;
}

NSNumber* make_number(NSUInteger value) {
  NSNumber* number = [[NSNumber alloc] init];
  number.unsignedIntegerValue = value;
  return number;
}

NSDictionary* make_dictionary(const std::map<std::string, id>& entries) {
  NSMutableArray* values = [[NSMutableArray alloc] init];
  for (const auto& entry : entries) [values addObject:entry.second];
  NSDictionary* dictionary = make_dictionary(values);
  dictionary->_entries = entries;
  return dictionary;
}

NSDictionary* make_dictionary(NSArray* values) {
  NSDictionary* dictionary = [[NSDictionary alloc] init];
  dictionary.allValues = values;
  return dictionary;
}

const std::string& bytes_of_string(NSString* string) {
  require(string != nil, "a string argument is nil");
  return string->_text;
}

const std::string& bytes_of_data(dispatch_data_t data) { return bytes_of_string((NSString*)data); }

}  // namespace standin
