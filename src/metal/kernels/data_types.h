// Between MTLDataType and the numeric types of a signature.
#pragma once

#import <Metal/Metal.h>

#include "core/signature.h"

namespace numetal::metal {

size_t size_of(Scalar scalar);
// With its natural size and alignment. What is not a scalar, vector or matrix gives an opaque type.
Type numeric_type(MTLDataType data_type);
MTLDataType vector_data_type(Scalar scalar, uint32_t rows);

}  // namespace numetal::metal
