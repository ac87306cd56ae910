#include "bindings/graph/words.h"

#include <map>

#include "bindings/devices.h"
#include "bindings/launches/generated.h"

namespace numetal::bindings {
namespace {

using Kind = Operation::Kind;

OperationPtr word_operation(const Device& device, Kind kind, size_t size) {
  static auto* operations = new std::map<std::tuple<const Device*, Kind, size_t>, OperationPtr>;
  const std::tuple key(&device, kind, size);
  if (const auto found = operations->find(key); found != operations->end()) return found->second;
  const py::object made = generator().word_operation(facade_of(device), kind == Kind::fill, size);
  return operations->emplace(key, made.cast<Operation*>()).first->second;
}

}  // namespace

Call copy_of(Operand source) {
  Call call{word_operation(source.contents->device, Kind::copy, source.layout->itemsize), {}, {}};
  call.operands.push_back(std::move(source));
  return call;
}

Call fill_with(Device& device, Bytes item) {
  return {word_operation(device, Kind::fill, item.size()),
          {},
          {item.data(), item.data() + item.size()}};
}

}  // namespace numetal::bindings
