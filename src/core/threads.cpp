#include "core/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <fstream>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/numbers.hpp"

namespace planum::core {
namespace {

// Long enough to bridge the gap between the calls of a loop, short enough to leave idle cores idle.
constexpr std::chrono::microseconds spin_time(100);

/// Each has a bit in a word.
constexpr int most_shares = 64;

template <typename Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return true;
}

/// The pool's lock is held for moments, and to sleep on it would cost more than a short job.
void lock_eagerly(std::unique_lock<std::mutex>& lock) {
  if (!lock.try_lock() && !spin_until([&] { return lock.try_lock(); })) {
    lock.lock();
  }
}

/// 0 for the application's threads, and from 1 on for the helpers.
thread_local int thread_number = 0;

/// One call of parallel_for. It lives on its caller's stack.
struct Job {
  RangeBody body;
  std::int64_t count;
  std::int64_t grain;
  int workers;
  int joined = 1;
  Job* next_open = nullptr;
  std::atomic<std::int64_t> next_item = 0;
  std::atomic<int> busy_helpers = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  // Ranges shrink towards the end: long ones stream well, and short ones balance the finish.
  void work(int worker) noexcept {
    std::int64_t begin = next_item.load(std::memory_order_relaxed);
    while (begin < count) {
      const std::int64_t share = (count - begin) / (std::int64_t{2} * workers) / grain;
      const std::int64_t end = std::min(count, begin + std::max<std::int64_t>(share, 1) * grain);
      if (!next_item.compare_exchange_weak(begin, end, std::memory_order_relaxed)) {
        continue;
      }
      try {
        body(begin, end, worker);
      } catch (...) {
        if (!failed.exchange(true)) {
          error = std::current_exception();
        }
        next_item.store(count, std::memory_order_relaxed);
      }
      begin = next_item.load(std::memory_order_relaxed);
    }
  }
};

/// Helper threads that join whichever job has room. The caller always works on its own job, so a
/// job ends even if no helper comes.
class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_, std::defer_lock);
    lock_eagerly(lock);
    start_helpers(job.workers - 1);
    job.next_open = open_;
    open_ = &job;
    has_open_ = true;
    lock.unlock();
    for (int helper = 1; helper < job.workers; ++helper) {
      job_opened_.notify_one();
    }
    job.work(0);
    lock_eagerly(lock);
    close(job);
    lock.unlock();
    const auto finished = [&] { return job.busy_helpers.load() == 0; };
    if (!spin_until(finished)) {
      lock.lock();
      helper_left_.wait(lock, finished);
    }
  }

 private:
  void start_helpers(int wanted) {
    if (helpers_ >= wanted) {
      return;
    }
    // Helpers inherit the mask, so that signals go to the application's own threads.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (; helpers_ < wanted; ++helpers_) {
        std::thread([this, number = helpers_ + 1] { help_forever(number); }).detach();
      }
    } catch (const std::exception&) {
      // The system has no more threads to give; those that exist do the work.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void close(const Job& job) {
    for (Job** link = &open_; *link != nullptr; link = &(*link)->next_open) {
      if (*link == &job) {
        *link = job.next_open;
        break;
      }
    }
    has_open_ = open_ != nullptr;
  }

  [[noreturn]] void help_forever(int number) {
    thread_number = number;
    while (true) {
      const bool saw_job = spin_until([this] { return has_open_.load(); });
      std::unique_lock lock(mutex_, std::defer_lock);
      lock_eagerly(lock);
      if (saw_job && open_ == nullptr) {
        continue;
      }
      job_opened_.wait(lock, [this] { return open_ != nullptr; });
      Job& job = *open_;
      const int worker = job.joined++;
      ++job.busy_helpers;
      if (job.joined == job.workers) {
        close(job);
      }
      lock.unlock();
      job.work(worker);
      lock_eagerly(lock);
      close(job);
      // The job may be gone once this reaches zero.
      if (--job.busy_helpers == 0) {
        helper_left_.notify_all();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  Job* open_ = nullptr;
  std::atomic<bool> has_open_ = false;
  int helpers_ = 0;
};

// Never destroyed, since its threads run until the process ends. A forked child has none of them
// and may inherit a held lock, so it builds a fresh pool in the same place.
Pool& pool() {
  static Pool* const instance = [] {
    static Pool* const storage = new Pool;
    pthread_atfork(nullptr, nullptr, [] { new (storage) Pool; });
    return storage;
  }();
  return *instance;
}

/// The cores in the affinity mask, or the container's CPU quota if that is less.
int usable_cores() {
  auto cores = static_cast<std::int64_t>(std::thread::hardware_concurrency());
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    cores = CPU_COUNT(&mask);
  }
  std::ifstream limits("/sys/fs/cgroup/cpu.max");
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (limits >> quota >> period && quota > 0 && period > 0) {
    cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(std::clamp<std::int64_t>(cores, 1, max_threads));
}

int initial_thread_count() {
  const std::string text = environment("PLANUM_NUM_THREADS");
  if (text.empty()) {
    return usable_cores();
  }
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0 ||
      count > max_threads) {
    fail<ValueError>("threads", "PLANUM_NUM_THREADS is '{}'; set it to a number from 1 to {}", text,
                     max_threads);
  }
  return count == 0 ? usable_cores() : count;
}

std::atomic<int> thread_count = 0;

}  // namespace

void parallel_for(std::int64_t count, std::int64_t grain, int max_workers, RangeBody body) {
  if (count <= 0) {
    return;
  }
  grain = std::max<std::int64_t>(grain, 1);
  const std::int64_t workers =
      std::min<std::int64_t>(ceil_div(count, grain), std::min(max_workers, get_num_threads()));
  if (workers <= 1) {
    body(0, count, 0);
    return;
  }
  Job job{.body = body, .count = count, .grain = grain, .workers = static_cast<int>(workers)};
  pool().run(job);
  if (job.error) {
    std::rethrow_exception(job.error);
  }
}

void parallel_shares(std::int64_t count, std::int64_t grain, int max_workers, RangeBody body) {
  const std::int64_t worthwhile =
      std::clamp<std::int64_t>(count / std::max<std::int64_t>(grain, 1), 1, most_shares);
  const int shares = std::min({static_cast<int>(worthwhile), max_workers, get_num_threads()});
  if (shares <= 1) {
    parallel_for(count, count, 1, body);
    return;
  }
  std::atomic<std::uint64_t> taken = 0;
  const auto take = [&](int share) {
    const std::uint64_t bit = std::uint64_t{1} << share;
    return (taken.fetch_or(bit, std::memory_order_relaxed) & bit) == 0;
  };
  const auto start_of = [&](int share) {
    return count / shares * share + std::min<std::int64_t>(share, count % shares);
  };
  parallel_for(shares, 1, shares, [&](std::int64_t begin, std::int64_t end, int worker) {
    for (std::int64_t turn = begin; turn < end; ++turn) {
      int share = thread_number % shares;
      while (!take(share)) {
        share = (share + 1) % shares;
      }
      body(start_of(share), start_of(share + 1), worker);
    }
  });
}

void parallel_balanced(std::int64_t count, std::int64_t grain, std::int64_t unit, int max_workers,
                       RangeBody body) {
  constexpr std::int64_t few_grains = 8;
  const std::int64_t grains = ceil_div(count, grain);
  const auto workers = static_cast<int>(std::min<std::int64_t>(grains, max_workers));
  // Shares of whole grains would be no finer, and could not make up for a slow thread.
  if (grains > few_grains * workers || grain == unit || workers > most_shares) {
    parallel_for(count, grain, workers, body);
    return;
  }
  const auto run_units = [&](std::int64_t begin, std::int64_t end, int worker) {
    body(begin * unit, std::min(end * unit, count), worker);
  };
  parallel_shares(ceil_div(count, unit), 1, workers, run_units);
}

}  // namespace planum::core

namespace planum {

int get_num_threads() {
  int count = core::thread_count.load(std::memory_order_relaxed);
  if (count == 0) {
    const int initial = core::initial_thread_count();
    return core::thread_count.compare_exchange_strong(count, initial) ? initial : count;
  }
  return count;
}

void set_num_threads(int count) {
  if (count < 0 || count > core::max_threads) {
    core::fail<ValueError>("threads", "cannot use {} threads; give 1 to {}, or 0 for the default",
                           count, core::max_threads);
  }
  core::thread_count = count;
}

}  // namespace planum
