// Every entry point of the driver that sends an Objective-C message goes through enter().
#pragma once

#include "core/errors.h"
#include "metal/foundation.h"

namespace numetal::metal {

// Runs `body` in an autorelease pool, and turns an Objective-C exception into a DeviceError.
template <class Body>
auto enter(Body body,
           const char* remedy = "run `numetal selftest` to check this GPU, or use another device") {
  AutoreleasePool pool;
  @try {
    return body();
  } @catch (NSException* exception) {
    throw DeviceError("Metal raised " + to_string(exception.name) + " (" +
                      to_string(exception.reason) + "); " + remedy);
  }
}

}  // namespace numetal::metal
