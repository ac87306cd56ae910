// What tests can see and change in the stand-in. control.py is the other side.
#pragma once

#include <atomic>
#include <climits>
#include <string>
#include <string_view>

// The stand-in's own messages are not calls of Metal, and never raise. See message_send.S.
#ifdef __OBJC__
asm(".set objc_msgSend, standin_send");
#ifdef __x86_64__
asm(".set objc_msgSend_stret, standin_send_stret");
#endif
#endif

namespace standin {

// Ends the process, as Metal's validation layer does.
[[noreturn]] void misuse(std::string_view what);

inline void require(bool condition, std::string_view otherwise) {
  if (!condition) misuse(otherwise);
}

struct Counts {
  std::atomic<long> command_buffers, dispatches, blits, did_modify_range, synchronizes, mps;
  std::atomic<long> threadgroups, libraries, pipelines, reflections, mps_kernels, no_copy_buffers;
  std::atomic<long> live_objects, allocated_bytes, scheduled, compiles_waiting, registry_ports;
  std::atomic<long>
      concurrent_compilers;     // GPUs that were told to maximise concurrent compilation.
  std::atomic<long> most_work;  // Of one command buffer, in the watchdog's steps.
};

struct Settings {
  std::atomic<long> failure{0};   // Of whatever is committed now. See command_buffer.mm.
  std::atomic<long> watchdog{0};  // The limit for whatever is committed now. See watchdog.h.
  std::atomic<long> held{0}, compiles_held{0};
  std::atomic<long> compiler_down{
      0};                      // How many of the next compilations fail, whatever their text.
  std::atomic<long> int64{0};  // A position in control.py's INT64.
  // Counts down with each message from the driver to Metal or MPS. The one that reaches 0 raises.
  std::atomic<long> calls_to_exception{0};
  std::atomic<long> foreign_exception{0};  // It throws an int instead.
  std::atomic<long> late_exception{0};     // `commit` raises after it has done its work.
  std::atomic<long> odd_registry{0};       // The I/O Registry's properties have an unexpected type.
  std::atomic<long> memory_limit{LONG_MAX};
  std::atomic<long> macos{15};
  // Kernels log straight to the output here, so this asks for a message through the log handler.
  std::atomic<long> log_message{0};
};

extern Counts counts;
extern Settings settings;

// Whether NUMETAL_STANDIN_IGNORE names this call, to show that tests notice when it is missing.
bool ignores(std::string_view call);

}  // namespace standin
