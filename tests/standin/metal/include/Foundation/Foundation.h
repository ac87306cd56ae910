// The part of Foundation that the Metal driver and the stand-in use. These headers are our own;
// tests/mac/check_headers.py compares every declaration with Apple's.
#pragma once

#include <stddef.h>
#include <stdint.h>

// -DSTANDIN_SDK=130000 hides whatever the SDK of macOS 13.0 lacks. Darwin's own header goes first,
// so that it cannot define the macro again later.
#ifndef STANDIN_SDK
#define STANDIN_SDK 150000
#endif
#if defined(__APPLE__) && __has_include(<Availability.h>)
#include <Availability.h>
#endif
#undef __MAC_OS_X_VERSION_MAX_ALLOWED
#define __MAC_OS_X_VERSION_MAX_ALLOWED STANDIN_SDK

#if __OBJC_BOOL_IS_BOOL
typedef bool BOOL;
#else
typedef signed char BOOL;
#endif
#define YES __objc_yes
#define NO __objc_no
#define nil nullptr

#define NS_RETURNS_RETAINED __attribute__((ns_returns_retained))

#ifdef __APPLE__
#undef API_AVAILABLE
#define API_AVAILABLE(platform) STANDIN_AVAILABLE_##platform
#define STANDIN_AVAILABLE_macos(version) __attribute__((availability(macos, introduced = version)))
#define STANDIN_DEPRECATED(version) __attribute__((availability(macos, deprecated = version)))
#else
#define API_AVAILABLE(platform)
#define STANDIN_DEPRECATED(version)
// Off a Mac the compiler takes every version check as true. The stand-in can pose as an older one.
bool standin_macos_is_at_least(const char* version);
#define __builtin_available(version, others) standin_macos_is_at_least(#version)
#endif

typedef long NSInteger;
typedef unsigned long NSUInteger;

struct NSRange {
  NSUInteger location, length;
};

struct NSFastEnumerationState {
  unsigned long state;
  id __unsafe_unretained* itemsPtr;
  unsigned long* mutationsPtr;
  unsigned long extra[5];
};

static const NSUInteger NSUTF8StringEncoding = 4;

@protocol NSObject
- (BOOL)respondsToSelector:(SEL)selector;
- (BOOL)isKindOfClass:(Class)other;
@end

__attribute__((objc_root_class))
@interface NSObject<NSObject> {
  Class isa;
}
+ (instancetype)alloc;
+ (Class)class;
- (instancetype)init;
- (void)dealloc;
@end

@interface NSString : NSObject
- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)length
                     encoding:(NSUInteger)encoding;
@property(nonatomic, readonly) const char* UTF8String __attribute__((objc_returns_inner_pointer));
@end

@interface NSArray<__covariant Element> : NSObject
@property(nonatomic, readonly) NSUInteger count;
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState*)state
                                  objects:(id __unsafe_unretained*)objects
                                    count:(NSUInteger)count;
@end

@interface NSMutableArray<Element> : NSArray <Element>
- (void)addObject:(Element)object;
@end

@interface NSDictionary<__covariant Key, __covariant Element> : NSObject
@property(nonatomic, readonly) NSUInteger count;
@property(nonatomic, readonly) NSArray<Element>* allValues;
- (Element)objectForKey:(id)key;
@end

@interface NSNumber : NSObject
@property(nonatomic, readonly) NSUInteger unsignedIntegerValue;
@end

__attribute__((objc_exception))
@interface NSException : NSObject
@property(nonatomic, readonly) NSString* name;
@property(nonatomic, readonly) NSString* reason;
@end

@interface NSError : NSObject
@property(nonatomic, readonly) NSInteger code;
@property(nonatomic, readonly) NSString* localizedDescription;
@end

@interface NSURL : NSObject
+ (NSURL*)fileURLWithPath:(NSString*)path;
@property(nonatomic, readonly) NSString* path;
@end

typedef NSObject* dispatch_data_t;
typedef NSObject* dispatch_queue_t;
typedef void (^dispatch_block_t)(void);
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr
extern "C" dispatch_data_t dispatch_data_create(const void* bytes, size_t length,
                                                dispatch_queue_t queue,
                                                dispatch_block_t destructor) NS_RETURNS_RETAINED;
