// The threads that the core and the drivers start.
#pragma once

#include <exception>
#include <system_error>
#include <thread>

#include "core/errors.h"

namespace numetal {

// glibc allocates a library's thread-local data at a thread's first use of it, and ends the process
// if it cannot. So allocate ours, and that for exceptions, before memory can have run out.
inline void prepare_thread() {
  static thread_local volatile int exceptions;
  exceptions = std::uncaught_exceptions() + exceptions;
}

// The thread is detached.
template <class Body>
void start_thread(Body body) {
  try {
    std::thread([body = std::move(body)] {
      prepare_thread();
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
