#include "cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "core/errors.h"

namespace numetal::cpu {
namespace {

constexpr size_t kAlignment = 256;  // As core/driver.h promises.
// From this size, memory is mapped: freeing returns it to the system, and it may get huge pages.
// Smaller blocks save the system calls. Untuned.
constexpr size_t kMappedBytes = 1 << 20;

void* allocate(size_t length) {
  void* data = nullptr;
  if (length < kMappedBytes) return posix_memalign(&data, kAlignment, length) ? nullptr : data;
  data = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(data, length, MADV_HUGEPAGE);
#endif
  return data;
}

}  // namespace

size_t physical_memory_bytes() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

Memory::Memory(size_t length) : data_(static_cast<std::byte*>(allocate(length))), size_(length) {
  if (!data_) throw OutOfMemoryError("the system refused " + std::to_string(length) + " bytes");
}

Memory Memory::zeros(size_t length) {
  Memory memory(length);
  if (length < kMappedBytes) std::memset(memory.data(), 0, length);
  return memory;
}

Memory::Memory(Memory&& other) noexcept { *this = std::move(other); }

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Memory::~Memory() {
  if (size_ < kMappedBytes) {
    std::free(data_);
  } else {
    munmap(data_, size_);
  }
}

}  // namespace numetal::cpu
