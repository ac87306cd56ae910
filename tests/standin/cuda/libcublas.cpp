// A stand-in for release MAJOR of cuBLAS, on the stand-in's driver. It computes nothing.
#include <stdint.h>

#define QUOTED(text) #text
#define NAME(major, what) "cublas" QUOTED(major) " " what

namespace {

enum Status {
  kSuccess = 0,
  kNotInitialized = 1,
  kInvalidValue = 7,
  kArchMismatch = 8,
  kExecutionFailed = 13
};

struct Handle {
  int gpu;
  void* stream;
};

// Values of cudaDataType and cublasComputeType_t.
enum { kReal64 = 1, kComplex32 = 4, kComplex64 = 5, kComputeIn32 = 68, kComputeIn64 = 70 };

template <typename Real>
bool equals(const void* number, int type, Real value) {
  const Real* parts = static_cast<const Real*>(number);
  return parts[0] == value && (type < kComplex32 || parts[1] == 0);
}

// Whether the result is the product alone, computed in the precision that suits the type.
bool is_plain(int type, int compute_type, const void* alpha, const void* beta) {
  if (type == kReal64 || type == kComplex64) {
    return compute_type == kComputeIn64 && equals(alpha, type, 1.0) && equals(beta, type, 0.0);
  }
  return compute_type == kComputeIn32 && equals(alpha, type, 1.0f) && equals(beta, type, 0.0f);
}

}  // namespace

extern "C" {

int cuCtxGetDevice(int* gpu);
int cuDeviceGetAttribute(int* value, int attribute, int gpu);
int64_t standin_get(const char* name);
void standin_set(const char* name, int64_t value);
int standin_launch_on(void* stream, uint64_t a, uint64_t b, uint64_t c);

int cublasCreate_v2(void** handle) {
  int gpu = 0;
  if (cuCtxGetDevice(&gpu) != 0 || standin_get("version") < MAJOR * 1000) return kNotInitialized;
  if (const int failure = standin_get(NAME(MAJOR, "failure"))) return failure;
  *handle = new Handle{gpu, nullptr};
  return kSuccess;
}

int cublasDestroy_v2(void* handle) {
  delete static_cast<Handle*>(handle);
  return kSuccess;
}

int cublasSetStream_v2(void* handle, void* stream) {
  static_cast<Handle*>(handle)->stream = stream;
  return kSuccess;
}

int cublasSetMathMode(void*, int) { return kSuccess; }

const char* cublasGetStatusString(int status) {
  return status == kNotInitialized ? "not initialized" : "another failure";
}

int cublasGemmStridedBatchedEx_64(void* opaque, int, int, int64_t, int64_t, int64_t,
                                  const void* alpha, uint64_t a, int type, int64_t leading, int64_t,
                                  uint64_t b, int, int64_t, int64_t, const void* beta, uint64_t c,
                                  int, int64_t, int64_t, int64_t, int compute_type, int) {
  const Handle& handle = *static_cast<Handle*>(opaque);
  int major = 0, minor = 0;
  cuDeviceGetAttribute(&major, 75, handle.gpu);
  cuDeviceGetAttribute(&minor, 76, handle.gpu);
  if (MAJOR >= 13 && major * 10 + minor < 75) return kArchMismatch;
  if (!is_plain(type, compute_type, alpha, beta)) return kInvalidValue;
  standin_set("cublas type", type);
  standin_set("cublas leading", leading);
  if (standin_launch_on(handle.stream, a, b, c) != 0) return kExecutionFailed;
  standin_set(NAME(MAJOR, "products"), standin_get(NAME(MAJOR, "products")) + 1);
  return kSuccess;
}

}  // extern "C"
