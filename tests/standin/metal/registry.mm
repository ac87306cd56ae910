// The I/O Registry, with what each kind of GPU is reported to publish there.
#import <IOKit/IOKitLib.h>

#include "standin/metal/control.h"
#include "standin/metal/gpu.h"
#include "standin/metal/objc/objects.h"

using standin::make_number;
using standin::require;

namespace {

id property(const standin::Model& model, const std::string& key) {
  if (model.cores == 0) return nil;
  // Firmware publishes numbers as raw bytes.
  if (standin::settings.odd_registry) return standin::make_string("\x08");
  if (model.apple_silicon()) return key == "gpu-core-count" ? make_number(model.cores) : nil;
  if (key != "GPUConfigurationVariable") return nil;
  return standin::make_dictionary({{"NumSE", make_number(2)},
                                   {"NumSH", make_number(2)},
                                   {"NumCUPerSH", make_number(model.cores / 4)}});
}

}  // namespace

const unsigned int kIOMainPortDefault = 0;

CFMutableDictionaryRef IORegistryEntryIDMatching(uint64_t entryID) {
  return (__bridge_retained CFMutableDictionaryRef)make_number(entryID);
}

// An entry's port is its position among the chosen models, from 1.
io_service_t IOServiceGetMatchingService(unsigned int, CFDictionaryRef matching) {
  NSNumber* wanted = (__bridge_transfer NSNumber*)matching;
  const auto models = standin::chosen_models();
  for (io_service_t entry = 1; entry <= models.size(); ++entry) {
    if (models[entry - 1]->registry_id() != wanted.unsignedIntegerValue) continue;
    ++standin::counts.registry_ports;
    return entry;
  }
  return 0;
}

CFTypeRef IORegistryEntrySearchCFProperty(io_registry_entry_t entry, const char* plane,
                                          CFStringRef key, CFAllocatorRef, IOOptionBits options) {
  require(entry != 0 && std::string_view(plane) == kIOServicePlane, "no such entry or plane");
  // Nothing promises that registryID names the very entry with the property, so here it is a child.
  if (options != (kIORegistryIterateRecursively | kIORegistryIterateParents)) return nullptr;
  const std::string& name = standin::bytes_of_string((__bridge NSString*)key);
  return (__bridge_retained CFTypeRef)property(*standin::chosen_models()[entry - 1], name);
}

int IOObjectRelease(io_object_t) {
  require(--standin::counts.registry_ports >= 0, "a registry entry was released twice");
  return 0;
}
