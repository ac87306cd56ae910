#include "metal/core_count.h"

#import <IOKit/IOKitLib.h>

#include "metal/foundation.h"

namespace numetal::metal {
namespace {

// A count also bounds the work in a command buffer, so each guess is near the smallest of its kind.
constexpr uint32_t kAppleSiliconGuess = 8, kDiscreteGuess = 16, kIntegratedOrVirtualGuess = 4;
// A larger value is taken for garbage. An M2 Ultra has 76 cores.
constexpr uint32_t kMaxPlausibleCount = 1024;

// From the GPU's entry, or else from the nearest one above it. Nil if none has it.
id registry_property(const Gpu& gpu, const char* name) {
  NSString* key = to_ns_string(name);
  // The look-up releases the dictionary.
  const io_service_t entry = IOServiceGetMatchingService(
      kIOMainPortDefault, IORegistryEntryIDMatching(gpu.device.registryID));
  if (!entry) return nil;
  const CFTypeRef value =
      IORegistryEntrySearchCFProperty(entry, kIOServicePlane, (__bridge CFStringRef)key, nullptr,
                                      kIORegistryIterateRecursively | kIORegistryIterateParents);
  IOObjectRelease(entry);
  return (__bridge_transfer id)value;
}

// Apple documents none of these properties, so their types and values are not taken on trust.
uint32_t as_count(id value) {
  if (![value isKindOfClass:[NSNumber class]]) return 0;
  const NSUInteger count = ((NSNumber*)value).unsignedIntegerValue;
  return count <= kMaxPlausibleCount ? static_cast<uint32_t>(count) : 0;
}

// AMD's: shader engines, arrays in an engine, and compute units in an array.
uint32_t radeon_compute_units(const Gpu& gpu) {
  id configuration = registry_property(gpu, "GPUConfigurationVariable");
  if (![configuration isKindOfClass:[NSDictionary class]]) return 0;
  uint32_t units = 1;
  for (const char* factor : {"NumSE", "NumSH", "NumCUPerSH"}) {
    units *= as_count([(NSDictionary*)configuration objectForKey:to_ns_string(factor)]);
  }
  return units <= kMaxPlausibleCount ? units : 0;
}

}  // namespace

uint32_t core_count(const Gpu& gpu) {
  // A virtual machine shares its host's GPU, whatever that has.
  if (gpu.paravirtual) return kIntegratedOrVirtualGuess;
  if (gpu.apple_silicon) {
    const uint32_t cores = as_count(registry_property(gpu, "gpu-core-count"));
    return cores ? cores : kAppleSiliconGuess;
  }
  if (gpu.device.hasUnifiedMemory) return kIntegratedOrVirtualGuess;
  const uint32_t units = radeon_compute_units(gpu);
  return units ? units : kDiscreteGuess;
}

}  // namespace numetal::metal
