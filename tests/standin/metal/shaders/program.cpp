#include "standin/metal/shaders/program.h"

#include <dlfcn.h>

#include <csetjmp>
#include <utility>

#include "cpu/program.h"
#include "standin/metal/commands/watchdog.h"
#include "standin/metal/control.h"
#include "standin/metal/shaders/subnormals.h"

namespace standin {
namespace {

namespace abi = numetal::cpu::abi;

// The variable that variants.py adds to an image whose loops count their turns.
constexpr const char* kTurnHook = "standin_turn_hook";
constexpr uint64_t kTurnsBetweenChecks = 4096;

const Program* running = nullptr;
thread_local uint64_t unreported_turns = 0;
thread_local std::jmp_buf out_of_kernel;

void report_turns() { Watchdog::current().add(std::exchange(unreported_turns, 0)); }

// An image has no tables to unwind it by, so even an endless loop is left by a jump.
void count_turn() {
  if (++unreported_turns < kTurnsBetweenChecks) return;
  report_turns();
  if (Watchdog::current().expired()) std::longjmp(out_of_kernel, 1);
}

void run_counting_turns(abi::Entry entry, const abi::Launch* launch, const abi::Group* group) {
  if (Watchdog::current().expired()) return;
  if (setjmp(out_of_kernel) == 0) entry(launch, group);
  report_turns();
}

bool install_turn_hook(const std::string& path) {
  void* image = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  auto* hook = static_cast<void (**)()>(dlsym(image, kTurnHook));
  if (hook) *hook = count_turn;
  dlclose(image);
  return hook != nullptr;
}

}  // namespace

Program::Program(numetal::driver::Device& cpu, const numetal::driver::Image& image, bool flushes)
    : cpu_(cpu), pipeline_(cpu.load_pipeline(image)), flushes_(flushes) {
  // The CPU driver's workers also serve other devices, so each call into the image is wrapped.
  entry_ = std::exchange(static_cast<numetal::cpu::Program&>(*pipeline_).entry, enter);
  counts_turns_ = install_turn_hook(image.path);
}

void Program::enter(const abi::Launch* launch, const abi::Group* group) {
  const FlushedSubnormals flushed(running->flushes_);
  if (running->counts_turns_) return run_counting_turns(running->entry_, launch, group);
  running->entry_(launch, group);
}

void Program::run(numetal::driver::Dispatch dispatch) const {
  add_work(dispatch.grid.volume() * (dispatch.whole_groups ? dispatch.group_size.volume() : 1));
  running = this;
  dispatch.pipeline = pipeline_.get();
  const auto commands = cpu_.new_command_buffer();
  commands->dispatch(dispatch);
  commands->commit();
  while (!commands->wait(std::chrono::seconds(1))) continue;
  require(commands->error().empty(), "the CPU driver failed: " + commands->error());
  if (Watchdog::current().expired()) throw Watchdog::Killed();
}

}  // namespace standin
