// A stand-in for release MAJOR of cuBLAS, on the stand-in's driver. It computes nothing.
#include <stdint.h>

#define QUOTED(text) #text
#define NAME(major, what) "cublas" QUOTED(major) " " what

namespace {

enum Status { kSuccess = 0, kNotInitialized = 1, kArchMismatch = 8, kExecutionFailed = 13 };

struct Handle {
  int gpu;
  void* stream;
};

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

int cublasGemmStridedBatchedEx_64(void* opaque, int, int, int64_t, int64_t, int64_t, const void*,
                                  uint64_t a, int, int64_t, int64_t, uint64_t b, int, int64_t,
                                  int64_t, const void*, uint64_t c, int, int64_t, int64_t, int64_t,
                                  int, int) {
  const Handle& handle = *static_cast<Handle*>(opaque);
  int major = 0, minor = 0;
  cuDeviceGetAttribute(&major, 75, handle.gpu);
  cuDeviceGetAttribute(&minor, 76, handle.gpu);
  if (MAJOR >= 13 && major * 10 + minor < 75) return kArchMismatch;
  if (standin_launch_on(handle.stream, a, b, c) != 0) return kExecutionFailed;
  standin_set(NAME(MAJOR, "products"), standin_get(NAME(MAJOR, "products")) + 1);
  return kSuccess;
}

}  // extern "C"
