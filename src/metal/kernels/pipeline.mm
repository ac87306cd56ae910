#include "metal/kernels/pipeline.h"

#include "metal/entry.h"
#include "metal/resources.h"
#include "metal/sdk.h"

namespace numetal::metal {
namespace {

// A virtual machine's driver is reported to raise an exception when asked for an encoder.
constexpr const char* kWithoutEncoder =
    "this GPU cannot encode that argument buffer, so pass its members as separate parameters";

}  // namespace

Pipeline::Pipeline(const Gpu& gpu, id<MTLFunction> function, bool logs)
    : gpu_(gpu), function_(function), name_(to_string(function.name)), logs_(logs) {
  const FunctionGuard::Creation creation(gpu.functions);
  MTLComputePipelineReflection* bindings = nil;
  NSError* error = nil;
  const MTLPipelineOption options = kPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo;
  state_ = [gpu.device newComputePipelineStateWithFunction:function
                                                   options:options
                                                reflection:&bindings
                                                     error:&error];
  read_limits(error);
  if (!bindings) throw DeviceError("Metal did not describe the parameters of '" + name_ + "'");
  parameters_ = reflect(name_, bindings);
  for (const ReflectedParameter& reflected : parameters_) signature.push_back(reflected.parameter);
}

Pipeline::Pipeline(const Gpu& gpu, id<MTLFunction> function, const Signature& known)
    : gpu_(gpu), function_(function), name_(to_string(function.name)), logs_(false) {
  const FunctionGuard::Creation creation(gpu.functions);
  NSError* error = nil;
  state_ = [gpu.device newComputePipelineStateWithFunction:function error:&error];
  read_limits(error);
  signature = known;
  for (const Parameter& parameter : known) parameters_.push_back({parameter, {}});
}

Pipeline::~Pipeline() {
  AutoreleasePool pool;
  gpu_.functions.release(state_, function_);
}

void Pipeline::read_limits(NSError* error) {
  if (!state_) {
    throw CompileError("kernel '" + name_ + "' does not compile for " + gpu_.name + ": " +
                       describe(error));
  }
  max_group_size = static_cast<uint32_t>(state_.maxTotalThreadsPerThreadgroup);
  simd_width = static_cast<uint32_t>(state_.threadExecutionWidth);
  static_threadgroup_bytes = static_cast<uint32_t>(state_.staticThreadgroupMemoryLength);
}

void Pipeline::check_bound(std::span<const driver::Argument> arguments) const {
  if (!gpu_.validation_layer) return;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [parameter, indexes, used] = parameters_[i];
    const bool bound = arguments[i].resource || arguments[i].length > 0;
    if (bound || !used || parameter.kind == Parameter::Kind::texture) continue;
    throw DeviceError("kernel '" + name_ + "' uses '" + parameter.name +
                      "', which is None or empty, and MTL_DEBUG_LAYER=1 forbids that; pass a "
                      "placeholder, or disable the parameter with a function constant");
  }
}

ArgumentEncoder Pipeline::encoder_for(const driver::ArgumentTable& table) const {
  const Parameter& parameter = signature[table.path[0]];
  if (!gpu_.tier2_argument_buffers && (table.count > 1 || table.path.size() > 1)) {
    throw DeviceError(gpu_.name + " has only tier 1 argument buffers, so '" + parameter.name +
                      "' must be a single struct that points to no other argument buffer; "
                      "use a fixed array inside that struct, or another device");
  }
  return ArgumentEncoder(function_, parameter, parameters_[table.path[0]].indexes, table);
}

size_t Pipeline::encoded_length(const driver::ArgumentTable& table) {
  if (gpu_.direct_handles) return driver::Pipeline::encoded_length(table);
  return enter([&] { return encoder_for(table).encoded_length(); }, kWithoutEncoder);
}

void Pipeline::encode_arguments(const driver::ArgumentTable& table, driver::Buffer& destination) {
  if (gpu_.direct_handles) return driver::Pipeline::encode_arguments(table, destination);
  enter([&] { encoder_for(table).encode(buffer_of(&destination)); }, kWithoutEncoder);
}

}  // namespace numetal::metal
