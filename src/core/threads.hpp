#pragma once

#include <cstdint>

#include "core/function_ref.hpp"
#include "planum/threads.hpp"

namespace planum::core {

inline constexpr int max_threads = 1024;

/// Runs on the items [begin, end). No two calls at the same time have the same `worker`.
using RangeBody = FunctionRef<void(std::int64_t begin, std::int64_t end, int worker)>;

/// Covers [0, count) with calls of `body`, on up to `max_workers` threads of which the caller is
/// worker 0. Each range starts at a multiple of `grain` and, but for the last, is a multiple of it
/// long; so `grain` should be worth some tens of microseconds, and `count <= grain` stays on the
/// calling thread. Calls may be nested or concurrent. The first exception is rethrown.
void parallel_for(std::int64_t count, std::int64_t grain, int max_workers, RangeBody body);

/// The same in one even share for each thread, of at least `grain` items. A thread takes the same
/// share in each call if it can, so short work that is repeated finds its data in the cache.
void parallel_shares(std::int64_t count, std::int64_t grain, int max_workers, RangeBody body);

/// `parallel_for` for long work. A few grains would divide unevenly, so they go as shares, each a
/// multiple of `unit` but for the last. `grain` is a multiple of it too.
void parallel_balanced(std::int64_t count, std::int64_t grain, std::int64_t unit, int max_workers,
                       RangeBody body);

}  // namespace planum::core
