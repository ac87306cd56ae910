#include "core/device.h"

#include <algorithm>

namespace numetal {
namespace {

// A larger pool saves allocations, but keeps memory from other programs. Both figures are untuned.
size_t cache_limit(const driver::Traits& traits) {
  return traits.working_set_bytes ? traits.working_set_bytes / 4 : size_t{1} << 30;
}

}  // namespace

bool Completion::done() const {
  const Lock lock = device_->stream.lock();
  device_->stream.retire();
  return device_->stream.completed() >= lineage_.serial;
}

void Completion::finish() const {
  Lock lock = device_->stream.lock();
  device_->stream.wait(lock, lineage_.serial);
}

void Completion::wait() {
  Lock lock = device_->stream.lock();
  device_->stream.wait(lock, lineage_.serial);
  device_->release_deferred(lock);
  device_->stream.raise_failure(lineage_);
}

double Completion::gpu_time() const {
  finish();
  return batch_ ? batch_->gpu_time : 0;
}

Device::Device(std::unique_ptr<driver::Device> from)
    : driver(std::move(from)), stream(*driver), pool(stream, cache_limit(driver->traits)) {}

Completion Device::completion() {
  const Lock lock = stream.lock();
  return {*this, stream.latest_batch(), stream.unreported()};
}

void Device::empty_cache() {
  Lock lock = stream.lock();
  pool.clear();
  stream.wait(lock, stream.latest());
  release_deferred(lock);
}

Stats Device::stats() {
  const Lock lock = stream.lock();
  Stats now = counters;
  now.command_buffers = stream.committed();
  now.bytes_cached = pool.cached_bytes();
  return now;
}

void Device::start_capture(const std::string& path) {
  Lock lock = stream.lock();
  stream.wait_for_backlog(lock);
  stream.commit();
  driver->start_capture(path);
}

void Device::stop_capture() {
  Lock lock = stream.lock();
  stream.wait_for_backlog(lock);
  stream.commit();
  driver->stop_capture();
}

OutOfMemoryError Device::out_of_memory(size_t bytes, const std::string& reason) {
  return OutOfMemoryError("cannot allocate " + std::to_string(bytes) + " bytes on " + traits().id +
                          ", where " + std::to_string(stats().bytes_in_use) +
                          " are in use: " + reason + ". Free some arrays, or work in chunks");
}

void Device::release_deferred(Lock& lock) {
  const auto kept = std::partition(deferred.begin(), deferred.end(), [&](const auto& entry) {
    return entry.first > stream.completed();
  });
  if (kept == deferred.end()) return;
  decltype(deferred) finished(std::make_move_iterator(kept),
                              std::make_move_iterator(deferred.end()));
  deferred.erase(kept, deferred.end());
  lock.unlock();
  finished.clear();
  lock.lock();
}

}  // namespace numetal
