// One kernel, compiled for one GPU.
#pragma once

#import <Metal/Metal.h>

#include "core/driver.h"
#include "metal/gpu.h"
#include "metal/kernels/argument_encoder.h"

namespace numetal::metal {

class Pipeline final : public driver::Pipeline {
 public:
  Pipeline(const Gpu& gpu, id<MTLFunction> function, bool logs);
  Pipeline(const Gpu& gpu, id<MTLFunction> function, const Signature& known);
  ~Pipeline() override;

  size_t encoded_length(const driver::ArgumentTable& table) override;
  void encode_arguments(const driver::ArgumentTable& table, driver::Buffer& destination) override;

  // Throws DeviceError where Metal's validation layer would abort over an unbound parameter.
  void check_bound(std::span<const driver::Argument> arguments) const;

  id<MTLComputePipelineState> state() const { return state_; }
  // Whether it may call os_log, whose messages need a command buffer that collects them.
  bool logs() const { return logs_; }

 private:
  // Throws CompileError with that error if there is no state.
  void read_limits(NSError* error);
  ArgumentEncoder encoder_for(const driver::ArgumentTable& table) const;

  const Gpu& gpu_;
  id<MTLFunction> function_;
  std::string name_;
  id<MTLComputePipelineState> state_;
  std::vector<ReflectedParameter> parameters_;
  bool logs_;
};

}  // namespace numetal::metal
