#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace planum::core {

/// The size of a core's second-level cache, within what the kernels are tuned for.
inline std::int64_t level2_bytes() {
  static const std::int64_t bytes =
      std::clamp<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  return bytes;
}

}  // namespace planum::core
