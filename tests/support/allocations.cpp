#include "support/allocations.hpp"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> count = 0;
std::atomic<bool (*)(std::size_t)> failure = nullptr;

void fail_on_request(std::size_t bytes) {
  if (const auto fails = failure.load(std::memory_order_relaxed);
      fails != nullptr && fails(bytes)) {
    throw std::bad_alloc();
  }
}

void* or_throw(void* data) {
  if (data == nullptr) {
    throw std::bad_alloc();
  }
  return data;
}

}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// The sanitizer's other forms stay, so that it still checks that each new meets the right delete.
void* operator new(std::size_t bytes) {
  fail_on_request(bytes);
  return or_throw(operator new(bytes, std::nothrow));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  fail_on_request(bytes);
  return or_throw(operator new(bytes, alignment, std::nothrow));
}

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*,
                                                                  std::size_t),
                                                         void (*)(const volatile void*));

#ifdef __SANITIZE_ADDRESS__
const int hooks_installed = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, std::size_t) { ++count; }, [](const volatile void*) {});
#endif

std::size_t planum::test::heap_bytes() {
  return __sanitizer_get_current_allocated_bytes();
}

#else

namespace {

std::atomic<std::size_t> held = 0;

void* counted(void* data) {
  ++count;
  held += malloc_usable_size(or_throw(data));
  return data;
}

void release(void* data) {
  held -= malloc_usable_size(data);
  std::free(data);
}

}  // namespace

void* operator new(std::size_t bytes) {
  fail_on_request(bytes);
  return counted(std::malloc(bytes == 0 ? 1 : bytes));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  fail_on_request(bytes);
  return counted(memalign(static_cast<std::size_t>(alignment), bytes));
}

void operator delete(void* data) noexcept {
  release(data);
}

void operator delete(void* data, std::size_t /*bytes*/) noexcept {
  release(data);
}

void operator delete(void* data, std::align_val_t /*alignment*/) noexcept {
  release(data);
}

void operator delete(void* data, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(data);
}

std::size_t planum::test::heap_bytes() {
  return held;
}

#endif

std::size_t planum::test::heap_allocations() {
  return count;
}

void planum::test::set_heap_failure(bool (*fails)(std::size_t)) {
  failure = fails;
}
