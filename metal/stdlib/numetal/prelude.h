// Everything that the portable front end puts before a user's source.
#pragma once

// SYCL's address spaces keep overloads apart, yet let a struct be copied and its methods called.
#define device __attribute__((opencl_global_device))
#define constant const __attribute__((opencl_global_host))
#define threadgroup __attribute__((opencl_local))
#define thread

// Without debug information of its own, library code takes the line of the user's call.
#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))

// clang-format off
#include <numetal/abi.h>
#include <numetal/primitives.h>
#include <numetal/entry.h>
#ifdef __NVPTX__
#include <numetal/nvptx.h>
#else
#include <numetal/host.h>
#endif
#include <metal_stdlib>
#include <numetal/native_float64.h>
// clang-format on

#pragma clang attribute pop
