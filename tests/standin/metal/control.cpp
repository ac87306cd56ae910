#include "standin/metal/control.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace standin {

Counts counts;
Settings settings;

void misuse(std::string_view what) {
  std::fprintf(stderr, "Metal misuse: %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

bool ignores(std::string_view call) {
  static const char* const ignored = std::getenv("NUMETAL_STANDIN_IGNORE");
  return ignored && call == ignored;
}

namespace {

std::atomic<long>& variable(std::string_view name) {
  const std::pair<std::string_view, std::atomic<long>&> variables[] = {
      {"command_buffers", counts.command_buffers},
      {"dispatches", counts.dispatches},
      {"blits", counts.blits},
      {"did_modify_range", counts.did_modify_range},
      {"synchronizes", counts.synchronizes},
      {"mps", counts.mps},
      {"live_objects", counts.live_objects},
      {"allocated_bytes", counts.allocated_bytes},
      {"scheduled", counts.scheduled},
      {"threadgroups", counts.threadgroups},
      {"libraries", counts.libraries},
      {"pipelines", counts.pipelines},
      {"reflections", counts.reflections},
      {"mps_kernels", counts.mps_kernels},
      {"no_copy_buffers", counts.no_copy_buffers},
      {"compiles_waiting", counts.compiles_waiting},
      {"concurrent_compilers", counts.concurrent_compilers},
      {"most_work", counts.most_work},
      {"watchdog", settings.watchdog},
      {"compiles_held", settings.compiles_held},
      {"compiler_down", settings.compiler_down},
      {"int64", settings.int64},
      {"registry_ports", counts.registry_ports},
      {"calls_to_exception", settings.calls_to_exception},
      {"foreign_exception", settings.foreign_exception},
      {"late_exception", settings.late_exception},
      {"odd_registry", settings.odd_registry},
      {"failure", settings.failure},
      {"held", settings.held},
      {"memory_limit", settings.memory_limit},
      {"macos", settings.macos},
      {"log_message", settings.log_message},
  };
  for (const auto& [known, value] : variables) {
    if (known == name) return value;
  }
  misuse("the stand-in has no variable named " + std::string(name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" long numetal_standin_get(const char* name) { return variable(name); }
extern "C" void numetal_standin_set(const char* name, long value) { variable(name) = value; }
#pragma GCC visibility pop

}  // namespace standin

// `version` is the text of an availability check, such as "macOS 15.0".
bool standin_macos_is_at_least(const char* version) {
  return standin::settings.macos >= std::atol(version + sizeof "macOS");
}
