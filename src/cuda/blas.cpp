#include "cuda/blas.h"

#include <filesystem>

namespace numetal::cuda {
namespace {

// Values of cudaDataType, cublasComputeType_t, cublasGemmAlgo_t and cublasMath_t.
constexpr int kFloat32 = 0, kFloat16 = 2;
constexpr int kComputeInFloat32 = 68;
constexpr int kDefaultAlgorithm = -1;
constexpr int kNoReducedPrecisionReduction = 16;

struct Release {
  const char* file;
  const char* folder_in_wheel;
  int oldest_architecture;  // On an older GPU it may start, and then refuse each product.
};

// Best first. 13 needs a driver for CUDA 13, and 12 runs on every driver and GPU that we accept.
constexpr Release kReleases[] = {{"libcublas.so.13", "cu13/lib", 75},
                                 {"libcublas.so.12", "cublas/lib", 50}};

// The library's paths in NVIDIA's wheels, then its bare name, for the system's search path.
std::vector<std::string> candidate_paths(const Release& release, const WheelFolders& wheels) {
  std::vector<std::string> paths;
  for (const std::string& folder : wheels) {
    const auto path = std::filesystem::path(folder) / release.folder_in_wheel / release.file;
    if (std::error_code unreadable; exists(path, unreadable)) paths.push_back(path);
  }
  paths.push_back(release.file);
  return paths;
}

size_t item_bytes(Scalar scalar) { return scalar == Scalar::float16 ? 2 : 4; }

Address address(const driver::Matrices& matrices) {
  return matrices.buffer->handle() + matrices.offset;
}

}  // namespace

std::unique_ptr<Blas> Blas::open(Context& context, int architecture, const WheelFolders& wheels,
                                 std::string& reason) {
  const Context::Scope scope(context);
  std::string failures;
  for (const Release& release : kReleases) {
    if (architecture < release.oldest_architecture) continue;
    for (const std::string& path : candidate_paths(release, wheels)) {
      std::unique_ptr<Blas> blas(new Blas(context, path));
      if (blas->library_.absent() && path == release.file) continue;
      const std::string failure = blas->start();
      if (failure.empty()) return blas;
      context.check_not_lost("start cuBLAS");
      failures += (failures.empty() ? "" : "; ") + path + " " + failure;
    }
  }
  reason = failures.empty() ? "no cuBLAS for this GPU is installed" : failures;
  return nullptr;
}

std::string Blas::start() {
  if (!library_.loaded()) return "does not load: " + library_.error();
  if (!library_.missing().empty()) return "does not export " + library_.missing();
  int status = create_(&handle_);
  if (status == 0) {
    status = set_stream_(handle_, context_.stream());
    if (status == 0) status = set_math_mode_(handle_, kNoReducedPrecisionReduction);
    if (status != 0) destroy_(handle_);
  }
  return status == 0 ? "" : std::string("does not start: ") + status_text_(status);
}

bool Blas::supports(const driver::LibraryCall& call) {
  if (call.operation != driver::LibraryOperation::matmul) return false;
  if (call.scalar != Scalar::float32 && call.scalar != Scalar::float16) return false;
  const size_t item = item_bytes(call.scalar);
  for (const driver::Matrices& m : call.operands) {
    if (m.row_bytes < m.columns * item) return false;
    if (m.offset % item || m.row_bytes % item || m.matrix_bytes % item) return false;
  }
  return !call.result().transposed;
}

void Blas::encode(const driver::LibraryCall& call) const {
  const driver::Matrices &left = call.operands[0], &right = call.operands[1],
                         &result = call.result();
  const size_t item = item_bytes(call.scalar);
  const int type = call.scalar == Scalar::float16 ? kFloat16 : kFloat32;
  const size_t inner = left.transposed ? left.rows : left.columns;
  const float one = 1, zero = 0;
  // cuBLAS is column-major, so it sees each matrix transposed, and (LR)' is R'L'.
  const int status =
      gemm_(handle_, right.transposed, left.transposed, result.columns, result.rows, inner, &one,
            address(right), type, right.row_bytes / item, right.matrix_bytes / item, address(left),
            type, left.row_bytes / item, left.matrix_bytes / item, &zero, address(result), type,
            result.row_bytes / item, result.matrix_bytes / item, call.batch, kComputeInFloat32,
            kDefaultAlgorithm);
  if (status == 0) return;
  context_.check_not_lost("multiply matrices");
  throw DeviceError(std::string("cuBLAS failed: ") + status_text_(status));
}

}  // namespace numetal::cuda
