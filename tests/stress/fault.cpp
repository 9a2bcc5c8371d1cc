#include "stress/fault.hpp"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "support/allocations.hpp"

namespace planum::stress {
namespace {

struct Segment {
  std::uintptr_t start;
  std::size_t bytes;
};

std::vector<Segment> loaded_segments() {
  std::vector<Segment> segments;
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      static_cast<std::vector<Segment>*>(list)->push_back(
          {object->dlpi_addr + header.p_vaddr, header.p_memsz});
    }
    return 0;
  };
  dl_iterate_phdr(add, &segments);
  return segments;
}

const std::vector<Segment> linked_code = loaded_segments();

/// NVIDIA's libraries and their emulator are opened later, and promise nothing about a failed new.
bool is_inside_an_opened_library() {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  return std::ranges::any_of(std::span(frames).first(depth), [](void* frame) {
    return std::ranges::none_of(linked_code, [&](const Segment& segment) {
      return reinterpret_cast<std::uintptr_t>(frame) - segment.start < segment.bytes;
    });
  });
}

struct State {
  std::atomic<Source> source = Source::heap;
  std::int64_t spared = 0;
  bool lasts = false;
  std::atomic<bool> is_armed = false;
  std::atomic<bool> has_struck = false;
  std::atomic<std::int64_t> passed = 0;
};

State state;
thread_local int exemptions = 0;

}  // namespace

Fault::Fault(Source source, std::int64_t spared, bool lasts) {
  state.source = source;
  state.spared = spared;
  state.lasts = lasts;
  state.has_struck = false;
  state.passed = 0;
  test::set_heap_failure([](std::size_t /*bytes*/) { return must_fail(Source::heap); });
}

Fault::~Fault() {
  disarm();
  test::set_heap_failure(nullptr);
}

// NOLINTBEGIN(readability-convert-member-functions-to-static)
void Fault::arm() const {
  state.is_armed = !state.has_struck;
}

void Fault::disarm() const {
  state.is_armed = false;
}

bool Fault::has_struck() const {
  return state.has_struck;
}

std::int64_t Fault::passed() const {
  return state.passed;
}
// NOLINTEND(readability-convert-member-functions-to-static)

Exemption::Exemption() {
  ++exemptions;
}

Exemption::~Exemption() {
  --exemptions;
}

bool must_fail(Source source) {
  if (!state.is_armed || exemptions > 0 || source != state.source ||
      (state.has_struck && !state.lasts)) {
    return false;
  }
  if (state.passed < state.spared || (source == Source::heap && is_inside_an_opened_library())) {
    state.passed += state.has_struck ? 0 : 1;
    return false;
  }
  state.has_struck = true;
  return true;
}

}  // namespace planum::stress
