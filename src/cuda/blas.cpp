#include "cuda/blas.h"

#include <filesystem>

namespace numetal::cuda {
namespace {

// Values of cudaDataType, cublasComputeType_t, cublasGemmAlgo_t and cublasMath_t.
constexpr int kFloat32 = 0, kFloat64 = 1, kFloat16 = 2, kComplex64 = 4, kComplex128 = 5;
constexpr int kComputeInFloat32 = 68, kComputeInFloat64 = 70;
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

// Complex numbers, aligned as cuBLAS's are. A real product reads only their first parts.
template <typename Number>
alignas(16) constexpr Number kOne[2] = {1, 0};
alignas(16) constexpr double kZero[2] = {};  // Its bytes are a float's zero too.

struct Format {
  Scalar scalar;
  bool complex;
  size_t item_bytes;
  int data_type, compute_type;
  const void* one;  // In the type that it computes in.
};

constexpr Format kFormats[] = {
    {Scalar::float16, false, 2, kFloat16, kComputeInFloat32, kOne<float>},
    {Scalar::float32, false, 4, kFloat32, kComputeInFloat32, kOne<float>},
    {Scalar::float64, false, 8, kFloat64, kComputeInFloat64, kOne<double>},
    {Scalar::float32, true, 8, kComplex64, kComputeInFloat32, kOne<float>},
    {Scalar::float64, true, 16, kComplex128, kComputeInFloat64, kOne<double>}};

const Format* format_of(const driver::LibraryCall& call) {
  for (const Format& format : kFormats) {
    if (format.scalar == call.scalar && format.complex == call.complex) return &format;
  }
  return nullptr;
}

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
  const Format* format = format_of(call);
  if (!format) return false;
  const size_t item = format->item_bytes;
  for (const driver::Matrices& m : call.operands) {
    if (m.row_bytes < m.columns * item) return false;
    if (m.offset % item || m.row_bytes % item || m.matrix_bytes % item) return false;
  }
  return !call.result().transposed;
}

void Blas::encode(const driver::LibraryCall& call) const {
  const driver::Matrices &left = call.operands[0], &right = call.operands[1],
                         &result = call.result();
  const Format& format = *format_of(call);
  const size_t item = format.item_bytes;
  const int type = format.data_type;
  const size_t inner = left.transposed ? left.rows : left.columns;
  // cuBLAS is column-major, so it sees each matrix transposed, and (LR)' is R'L'.
  const int status =
      gemm_(handle_, right.transposed, left.transposed, result.columns, result.rows, inner,
            format.one, address(right), type, right.row_bytes / item, right.matrix_bytes / item,
            address(left), type, left.row_bytes / item, left.matrix_bytes / item, kZero,
            address(result), type, result.row_bytes / item, result.matrix_bytes / item, call.batch,
            format.compute_type, kDefaultAlgorithm);
  if (status == 0) return;
  context_.check_not_lost("multiply matrices");
  throw DeviceError(std::string("cuBLAS failed: ") + status_text_(status));
}

}  // namespace numetal::cuda
