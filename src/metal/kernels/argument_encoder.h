// Argument buffers on GPUs whose layout only an MTLArgumentEncoder knows.
#pragma once

#import <Metal/Metal.h>

#include <unordered_map>

#include "core/driver.h"
#include "metal/kernels/reflection.h"

namespace numetal::metal {

// Encodes one table. An MTLArgumentEncoder has state, so threads never share one.
class ArgumentEncoder {
 public:
  ArgumentEncoder(id<MTLFunction> function, const Parameter& parameter,
                  const ArgumentIndexes& indexes, const driver::ArgumentTable& table);

  size_t encoded_length() const;
  void encode(id<MTLBuffer> destination);

 private:
  void follow_pointer(size_t offset);
  void encode_part(const Type& type, const ArgumentIndexes& indexes, size_t offset,
                   NSUInteger enclosing_index);

  const driver::ArgumentTable& table_;
  const Type* type_;
  const ArgumentIndexes* indexes_;
  id<MTLArgumentEncoder> encoder_;
  std::unordered_map<size_t, driver::Argument> resources_;  // By offset into the table's values.
};

}  // namespace numetal::metal
