#include "cuda/code.h"

#include "core/errors.h"

namespace numetal::cuda {

// A block's 65,536 registers, divided among 1,024 threads.
constexpr uintptr_t kRegistersInFullGroup = 64;

Code::Code(Context& context, const std::string& ptx, bool full_groups)
    : module_(nullptr, Unload{context}) {
  char log[4096] = "";
  JitOption options[] = {JitOption::error_log, JitOption::error_log_bytes,
                         JitOption::max_registers};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log),
                    reinterpret_cast<void*>(kRegistersInFullGroup)};
  Module module = nullptr;
  const Status status = api().load(&module, ptx.c_str(), full_groups ? 3 : 2, options, values);
  if (status != Status::success && *log) throw CompileError(log);
  check(status, "load a kernel");
  module_.reset(module);
}

Function Code::function(const std::string& name) const {
  Function found = nullptr;
  check(api().function(&found, module_.get(), name.c_str()), "load a kernel");
  return found;
}

void Code::Unload::operator()(Module module) const {
  const Context::Scope scope(context);
  api().unload(module);
}

}  // namespace numetal::cuda
