// The stand-in's .gputrace is a folder that holds commands.txt, with a line for each command.
#pragma once

#import <Metal/Metal.h>

#include <string>
#include <vector>

namespace standin {

// A number for the capture of this device that is under way, or 0.
long current_capture(id<MTLDevice> device);
// As in Metal, this records nothing once that capture has stopped.
void record_in_capture(long capture, const std::vector<std::string>& commands);

}  // namespace standin
