#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <vector>

#include "planum/error.hpp"
#include "planum/memory.hpp"

namespace planum::test {

/// How often this process has called operator new.
std::size_t heap_allocations();

/// What operator new has given, and delete has not taken back.
std::size_t heap_bytes();

/// From now on, operator new throws whenever `fails` says so. Null ends that.
void set_heap_failure(bool (*fails)(std::size_t bytes));

/// The default allocator, but it counts, and fails on request.
class CountingAllocator : public Allocator {
 public:
  explicit CountingAllocator(Device device = {}) : inner_(default_allocator(device)) {}

  void* allocate(std::size_t bytes, const Stream& stream) override {
    if (allocations++ == fail_at) {
      throw MemoryError("the test's allocator failed");
    }
    void* data = inner_->allocate(bytes, stream);
    held += bytes;
    return data;
  }

  void deallocate(void* data, std::size_t bytes, const Stream& stream) noexcept override {
    held -= bytes;
    freed_on.push_back(stream);
    inner_->deallocate(data, bytes, stream);
  }

  Device device() const override { return inner_->device(); }
  Reclaim reclaim() const override { return reclaims; }

  Reclaim reclaims = Reclaim::synchronous;
  std::size_t allocations = 0;
  std::size_t held = 0;
  /// The number of the allocation that fails, from 0.
  std::size_t fail_at = std::numeric_limits<std::size_t>::max();
  std::vector<Stream> freed_on;

 private:
  std::shared_ptr<Allocator> inner_;
};

}  // namespace planum::test
