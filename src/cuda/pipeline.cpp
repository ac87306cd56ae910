#include "cuda/pipeline.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "../../metal/stdlib/numetal/nvptx_abi.h"
#include "cuda/resources.h"

namespace numetal::cuda {
namespace {

using __numetal::Grid;
using Kind = driver::Argument::Kind;

// CUDA's limits, on every supported GPU.
constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kMaxBlockDepth = 64;
constexpr Size3 kMaxGrid{0x7fffffff, 65535, 65535};

Grid lay_out(const driver::Dispatch& dispatch) {
  Grid grid{};
  grid.regular = dispatch.group_size.z <= kMaxBlockDepth;
  constexpr uint32_t Size3::* kAxes[] = {&Size3::x, &Size3::y, &Size3::z};
  for (int i = 0; i < 3; ++i) {
    const uint32_t size = dispatch.group_size.*kAxes[i];
    const uint32_t threads = dispatch.grid.*kAxes[i] * (dispatch.whole_groups ? size : 1);
    grid.threads[i] = threads;
    grid.groups[i] = (threads - 1) / size + 1;
    grid.group_size[i] = size;
    grid.last_group_size[i] = (threads - 1) % size + 1;
    grid.regular &= grid.last_group_size[i] == size;
  }
  return grid;
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw DeviceError("cannot read the compiled kernel " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void replace_all(std::string& text, const std::string& placeholder, const std::string& value) {
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;) {
    text.replace(at, placeholder.size(), value);
  }
}

void assign(std::vector<std::byte>& value, const void* bytes, size_t length) {
  std::copy_n(static_cast<const std::byte*>(bytes), std::min(length, value.size()), value.begin());
}

}  // namespace

Pipeline::Pipeline(Context& context, const driver::Image& image)
    : context_(context),
      ptx_(read_file(image.path)),
      entry_(image.entry),
      prints_(image.properties.at("prints")),
      initializes_(image.properties.at("initializes")),
      words_(image.signature.size()),
      inline_values_(image.signature.size()),
      parameters_(1) {
  signature = image.signature;
  simd_width = kWarpSize;
  max_group_size = image.properties.at("max_group_size");
  static_threadgroup_bytes = image.properties.at("threadgroup_bytes");

  for (uint64_t& word : words_) parameters_.push_back(&word);
  for (size_t i = 0; i < signature.size(); ++i) {
    const auto size = image.properties.find("inline_bytes_" + std::to_string(i));
    if (size == image.properties.end()) continue;
    inline_values_[i].resize(size->second);
    parameters_.push_back(inline_values_[i].data());
    if (signature[i].kind == Parameter::Kind::texture) formats_.resize(signature.size());
  }
  if (formats_.empty()) {
    const Context::Scope scope(context);
    compile(false);
  }
}

const Pipeline::Variant& Pipeline::compile(bool full_groups) {
  std::string ptx = ptx_;
  for (size_t slot = 0; slot < formats_.size(); ++slot) {
    for (size_t field = 0; field < formats_[slot].size(); ++field) {
      replace_all(ptx, "0 /* format " + std::to_string(slot) + " " + std::to_string(field) + " */",
                  std::to_string(formats_[slot][field]));
    }
  }
  Variant variant{formats_, Code(context_, ptx, full_groups)};
  variant.function = variant.code.function(entry_);
  check(api().function_attribute(&variant.max_threads, FunctionAttribute::max_threads,
                                 variant.function),
        "inspect a kernel");
  if (initializes_) {
    check(api().launch(variant.code.function("numetal_initialize"), 1, 1, 1, 1, 1, 1, 0,
                       context_.stream(), nullptr, nullptr),
          "initialise a kernel's constants");
  }
  return variants_.emplace_back(std::move(variant));
}

// A kernel that wants many registers fits only small groups. A second copy, which spills, keeps
// the limit the same as on the other devices.
Function Pipeline::function_for(int threads) {
  bool too_large = false;
  for (const Variant& variant : variants_) {
    if (variant.formats != formats_) continue;
    if (threads <= variant.max_threads) return variant.function;
    too_large = true;
  }
  if (!too_large) {
    const Variant& unconstrained = compile(false);
    if (threads <= unconstrained.max_threads) return unconstrained.function;
  }
  return compile(true).function;
}

uint32_t Pipeline::bind(std::span<const driver::Argument> arguments) {
  uint32_t threadgroup_bytes = 0;
  Address staged = context_.staging();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const driver::Argument& argument = arguments[i];
    std::vector<std::byte>& value = inline_values_[i];
    words_[i] = 0;
    switch (argument.kind) {
      case Kind::none:
        std::fill(value.begin(), value.end(), std::byte{0});
        if (!formats_.empty()) formats_[i] = {};
        break;
      case Kind::threadgroup:
        words_[i] = threadgroup_bytes;
        threadgroup_bytes += argument.length;
        break;
      case Kind::bytes:
        assign(value, argument.bytes, argument.length);
        if (argument.length <= value.size()) break;
        check(api().upload(staged, argument.bytes, argument.length, context_.stream()),
              "send an argument");
        words_[i] = staged;
        staged += driver::kMaxInlineBytes;
        break;
      case Kind::texture:
        if (!value.empty()) {
          const auto& header = static_cast<const Texture*>(argument.resource)->header();
          assign(value, &header, sizeof header);
          formats_[i] = {header.encoding, header.channels, header.bits, header.bgra};
        }
        [[fallthrough]];
      case Kind::buffer:
      case Kind::sampler:
        words_[i] = argument.resource->handle() + argument.offset;
    }
  }
  return threadgroup_bytes;
}

void Pipeline::launch(const driver::Dispatch& dispatch) {
  const uint32_t threadgroup_bytes = bind(dispatch.arguments);
  const uint32_t threads = dispatch.group_size.volume();
  const Function function = function_for(threads);
  const Size3 block =
      dispatch.group_size.z <= kMaxBlockDepth ? dispatch.group_size : Size3{threads};

  Grid grid = lay_out(dispatch);
  parameters_[0] = &grid;
  const auto [width, height, depth] = grid.groups;
  for (uint64_t z = 0; z < depth; z += kMaxGrid.z) {
    for (uint64_t y = 0; y < height; y += kMaxGrid.y) {
      for (uint64_t x = 0; x < width; x += kMaxGrid.x) {
        grid.first_group[0] = x, grid.first_group[1] = y, grid.first_group[2] = z;
        check(api().launch(function, std::min<uint32_t>(width - x, kMaxGrid.x),
                           std::min<uint32_t>(height - y, kMaxGrid.y),
                           std::min<uint32_t>(depth - z, kMaxGrid.z), block.x, block.y, block.z,
                           threadgroup_bytes, context_.stream(), parameters_.data(), nullptr),
              "launch a kernel");
      }
    }
  }
}

}  // namespace numetal::cuda
