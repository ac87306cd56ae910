// The threads that the core and the drivers start.
#pragma once

#include <exception>
#include <system_error>
#include <thread>

#include "core/errors.h"

namespace numetal {

// glibc allocates a thread's state for exceptions at its first throw, and ends the process if it
// cannot. So allocate it now, in case that first throw is a std::bad_alloc.
inline void prepare_to_throw() { [[maybe_unused]] volatile int count = std::uncaught_exceptions(); }

// The thread is detached.
template <class Body>
void start_thread(Body body) {
  try {
    std::thread([body = std::move(body)] {
      prepare_to_throw();
      body();
    }).detach();
  } catch (const std::system_error& error) {
    throw OutOfMemoryError(std::string("cannot start a thread: ") + error.what() +
                           ". Free some memory, or raise the process's limits");
  }
}

// Background threads store the exception itself, since copying its text could run out of memory.
inline std::string message_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    return "the host ran out of memory";
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace numetal
