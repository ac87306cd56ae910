// The part of Metal that the driver uses. Whatever came after macOS 13 is marked, and hidden from
// an older SDK: see STANDIN_SDK.
#pragma once

#import <Metal/MTLCommands.h>
#import <Metal/MTLDevice.h>
#import <Metal/MTLLibrary.h>
#import <Metal/MTLReflection.h>
#import <Metal/MTLResources.h>
