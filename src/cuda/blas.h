// Matrix products by cuBLAS, in full precision.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/driver.h"
#include "cuda/context.h"

namespace numetal::cuda {

// The folders, each named `nvidia`, that NVIDIA's wheels are installed in.
using WheelFolders = std::vector<std::string>;

class Blas {
 public:
  // The newest that starts on this GPU. If none does, null, and `reason` says why.
  static std::unique_ptr<Blas> open(Context& context, int architecture, const WheelFolders& wheels,
                                    std::string& reason);
  static bool supports(const driver::LibraryCall& call);

  // Only what it supports(). The context must be current.
  void encode(const driver::LibraryCall& call) const;

 private:
  using Handle = struct OpaqueHandle*;

  Blas(Context& context, const std::string& library) : context_(context), library_(library) {}
  // Returns why it cannot start, or an empty string.
  std::string start();

  Context& context_;
  SharedLibrary library_;
  Handle handle_ = nullptr;
  Symbol<int(Handle*)> create_{library_, "cublasCreate_v2"};
  Symbol<int(Handle)> destroy_{library_, "cublasDestroy_v2"};
  Symbol<int(Handle, Stream)> set_stream_{library_, "cublasSetStream_v2"};
  Symbol<int(Handle, int)> set_math_mode_{library_, "cublasSetMathMode"};
  Symbol<const char*(int)> status_text_{library_, "cublasGetStatusString"};
  Symbol<int(Handle, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k,
             const void* alpha, Address a, int a_type, int64_t a_leading, int64_t a_stride,
             Address b, int b_type, int64_t b_leading, int64_t b_stride, const void* beta,
             Address c, int c_type, int64_t c_leading, int64_t c_stride, int64_t batch,
             int compute_type, int algorithm)>
      gemm_{library_, "cublasGemmStridedBatchedEx_64"};
};

}  // namespace numetal::cuda
