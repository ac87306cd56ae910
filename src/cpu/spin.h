#pragma once

#include <chrono>
#include <thread>

namespace numetal::cpu {

using Clock = std::chrono::steady_clock;

// About what it costs to put a thread to sleep and wake it again. An estimate.
constexpr std::chrono::microseconds kWakeTime{40};

// Polls for up to kWakeTime, for use before sleeping. Returns whether `ready()` came true.
template <class Ready>
bool spin_until(Ready ready) {
  const auto deadline = Clock::now() + kWakeTime;
  while (!ready()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace numetal::cpu
