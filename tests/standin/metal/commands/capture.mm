#include "standin/metal/commands/capture.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "standin/metal/control.h"
#include "standin/metal/objc/objects.h"

namespace {

constexpr NSInteger kNotSupported = 1, kAlreadyCapturing = 2, kInvalidDescriptor = 3;

struct Capture {
  std::mutex mutex;
  long number = 0;
  const void* device = nullptr;
  std::ofstream trace;
};

Capture& capture() {
  static Capture* const instance = new Capture;
  return *instance;
}

// Metal reads it when it is loaded, so setting it later does nothing.
const bool kEnabled = [] {
  const char* setting = std::getenv("MTL_CAPTURE_ENABLED");
  return setting && std::string_view(setting) == "1";
}();

}  // namespace

@implementation MTLCaptureDescriptor
- (instancetype)init {
  _destination = MTLCaptureDestinationDeveloperTools;
  return self;
}
@end

@implementation MTLCaptureManager
+ (MTLCaptureManager*)sharedCaptureManager {
  return [[MTLCaptureManager alloc] init];
}

- (BOOL)supportsDestination:(MTLCaptureDestination)destination {
  return kEnabled && destination == MTLCaptureDestinationGPUTraceDocument;
}

- (BOOL)startCaptureWithDescriptor:(MTLCaptureDescriptor*)descriptor error:(NSError**)error {
  const auto refuse = [&](NSInteger code, const std::string& why) {
    standin::fail(error, code, why);
    return NO;
  };
  std::lock_guard lock(capture().mutex);
  if (![self supportsDestination:descriptor.destination]) {
    return refuse(kNotSupported, "Capture layer is not inserted.");
  }
  if (capture().device) return refuse(kAlreadyCapturing, "Already capturing.");
  const std::filesystem::path path = standin::bytes_of_string(descriptor.outputURL.path);
  std::error_code failure;
  if (!descriptor.captureObject || path.extension() != ".gputrace" ||
      !std::filesystem::create_directory(path, failure)) {
    return refuse(kInvalidDescriptor, "The output must be a new file that ends in .gputrace.");
  }
  capture().number += 1;
  capture().device = (__bridge void*)descriptor.captureObject;
  capture().trace.open(path / "commands.txt");
  return YES;
}

- (void)stopCapture {
  std::lock_guard lock(capture().mutex);
  standin::require(capture().device, "stopCapture with no capture under way");
  capture().device = nullptr;
  capture().trace.close();
}
@end

namespace standin {

long current_capture(id<MTLDevice> device) {
  std::lock_guard lock(capture().mutex);
  return capture().device == (__bridge void*)device ? capture().number : 0;
}

void record_in_capture(long number, const std::vector<std::string>& commands) {
  std::lock_guard lock(capture().mutex);
  if (!capture().device || number != capture().number) return;
  for (const std::string& command : commands) capture().trace << command << '\n';
}

}  // namespace standin
