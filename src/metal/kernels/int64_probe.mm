#include "metal/kernels/int64_probe.h"

#include <bit>

#include "metal/command_buffer.h"
#include "metal/kernels/library.h"
#include "metal/resources.h"

namespace numetal::metal {
namespace {

// The operands come from memory, so that the compiler cannot work the answers out.
constexpr const char* kKernel = R"(
kernel void probe(device Unsigned* words [[buffer(0)]]) {
  const Unsigned a = words[0], b = words[1], divisor = words[2], shift = words[3];
  const Signed exact = Signed(words[4]);
  const float real = as_type<float>(uint(words[5]));
  device Unsigned* answers = words + 6;
  answers[0] = a + b;
  answers[1] = b - a;
  answers[2] = a * b;
  answers[3] = a / divisor;
  answers[4] = a % b;
  answers[5] = Unsigned(Signed(a) / Signed(divisor));
  answers[6] = a << shift;
  answers[7] = a >> shift;
  answers[8] = Unsigned(Signed(a) >> shift);
  answers[9] = a > b ? 1 : 2;
  answers[10] = Unsigned(Signed(int(b)));
  answers[11] = as_type<uint>(float(exact));
  answers[12] = Unsigned(Signed(real));
}
)";

// Their low halves carry when added, and compare the other way round. kExact is also a float.
constexpr uint64_t kA = 0xfedcba98f6543210, kB = 0x00012345f9abcdef, kDivisor = 1000003,
                   kShift = 13;
constexpr int64_t kExact = -(int64_t{0xabcdef} << 30);
constexpr uint32_t kExactAsFloat = std::bit_cast<uint32_t>(static_cast<float>(kExact));
constexpr uint64_t kOperands[] = {kA, kB, kDivisor, kShift, uint64_t(kExact), kExactAsFloat};
constexpr uint64_t kAnswers[] = {
    kA + kB,
    kB - kA,
    kA * kB,
    kA / kDivisor,
    kA % kB,
    uint64_t(int64_t(kA) / int64_t(kDivisor)),
    kA << kShift,
    kA >> kShift,
    uint64_t(int64_t(kA) >> kShift),
    1,
    uint64_t(int64_t(int32_t(kB))),
    kExactAsFloat,
    uint64_t(kExact),
};

std::unique_ptr<driver::Pipeline> compile(const Gpu& gpu, const std::string& integer) {
  driver::Source source;
  source.text = "#include <metal_stdlib>\nusing namespace metal;\ntypedef " + integer +
                " Signed;\ntypedef u" + integer + " Unsigned;" + kKernel;
  Parameter words;
  words.name = "words";
  words.access = Access::read_write;
  return compile_library(gpu, source)->new_pipeline_with_signature("probe", {words});
}

}  // namespace

bool Int64Probe::passes() {
  std::lock_guard lock(mutex_);
  if (!passes_) {
    std::unique_ptr<driver::Pipeline> pipeline = compile_if_possible();
    if (!pipeline) {
      // The compiler service may be down. If it is, the 32-bit version throws too. If that
      // compiles, the outage may just have ended, so try once more.
      compile(gpu_, "int");
      pipeline = compile_if_possible();
    }
    passes_ = pipeline && answers_are_right(*pipeline);
  }
  return *passes_;
}

std::unique_ptr<driver::Pipeline> Int64Probe::compile_if_possible() const {
  try {
    return compile(gpu_, "long");
  } catch (const CompileError&) {
    return nullptr;
  }
}

bool Int64Probe::answers_are_right(driver::Pipeline& pipeline) {
  constexpr size_t kBytes = sizeof kOperands + sizeof kAnswers;
  Buffer buffer(gpu_, kBytes, Storage::shared);
  std::memset(buffer.contents(), 0, kBytes);
  std::memcpy(buffer.contents(), kOperands, sizeof kOperands);

  const driver::Argument words{driver::Argument::Kind::buffer, true, &buffer, nullptr, 0, kBytes};
  const auto commands = new_command_buffer(queue_, matrices_);
  commands->dispatch({&pipeline, {&words, 1}, {}, {1, 1, 1}, {1, 1, 1}, true});
  commands->commit();
  while (!commands->wait(std::chrono::seconds(1))) continue;
  if (const std::string error = commands->error(); !error.empty()) {
    throw DeviceError("could not test 64-bit integers on " + gpu_.name + ": " + error);
  }
  return std::memcmp(buffer.contents() + sizeof kOperands, kAnswers, sizeof kAnswers) == 0;
}

}  // namespace numetal::metal
