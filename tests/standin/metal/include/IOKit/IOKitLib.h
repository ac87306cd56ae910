// The part of IOKit, and of the Core Foundation under it, that finds a GPU in the I/O Registry.
#pragma once

#include <stdint.h>

typedef const void* CFTypeRef;
typedef const struct __CFAllocator* CFAllocatorRef;
typedef const struct __CFString* CFStringRef;
typedef const struct __CFDictionary* CFDictionaryRef;
typedef struct __CFDictionary* CFMutableDictionaryRef;

// A Mach port. Darwin's headers, which may be included too, own the names mach_port_t and
// kern_return_t.
typedef unsigned int io_object_t;
typedef io_object_t io_service_t;
typedef io_object_t io_registry_entry_t;
typedef uint32_t IOOptionBits;

#define kIOServicePlane "IOService"
enum { kIORegistryIterateRecursively = 1, kIORegistryIterateParents = 2 };

extern "C" const unsigned int kIOMainPortDefault;
extern "C" CFMutableDictionaryRef IORegistryEntryIDMatching(uint64_t entryID);
extern "C" io_service_t IOServiceGetMatchingService(unsigned int mainPort,
                                                    CFDictionaryRef matching);
extern "C" CFTypeRef IORegistryEntrySearchCFProperty(io_registry_entry_t entry, const char* plane,
                                                     CFStringRef key, CFAllocatorRef allocator,
                                                     IOOptionBits options);
extern "C" int IOObjectRelease(io_object_t object);
