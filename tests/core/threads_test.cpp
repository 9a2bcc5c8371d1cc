#include "core/threads.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "support/devices.hpp"

namespace planum::core {
namespace {

class Threads : public ::testing::Test {
 protected:
  void SetUp() override { set_num_threads(4); }
  void TearDown() override { set_num_threads(0); }
};

bool covers_each_item_once(std::int64_t count, std::int64_t grain) {
  std::vector<std::atomic<int>> visits(count);
  std::array<std::atomic<int>, 4> busy{};
  std::atomic<bool> right = true;
  parallel_for(count, grain, 100, [&](std::int64_t begin, std::int64_t end, int worker) {
    if (busy.at(worker)++ != 0 || begin % grain != 0) {
      right = false;
    }
    for (std::int64_t item = begin; item < end; ++item) {
      ++visits[item];
    }
    --busy.at(worker);
  });
  return right && std::all_of(visits.begin(), visits.end(), [](const auto& n) { return n == 1; });
}

/// Returns only if that many threads run at the same time.
void meet(int threads) {
  std::latch all_here(threads);
  parallel_for(threads, 1, threads, [&](auto, auto, int) { all_here.arrive_and_wait(); });
}

TEST_F(Threads, TakeEvenSharesOfAtLeastTheGrain) {
  const auto shares_of = [](std::int64_t count, std::int64_t grain) {
    std::vector<std::int64_t> ends(count);
    parallel_shares(count, grain, 100,
                    [&](std::int64_t begin, std::int64_t end, int) { ends.at(begin) += end; });
    std::erase(ends, 0);
    return ends;
  };
  using Ends = std::vector<std::int64_t>;
  EXPECT_EQ(shares_of(0, 1), Ends());
  EXPECT_EQ(shares_of(9, 5), Ends({9}));
  EXPECT_EQ(shares_of(11, 5), Ends({6, 11}));
  for (int round = 0; round < 200; ++round) {
    EXPECT_EQ(shares_of(10, 0), Ends({3, 6, 8, 10}));
  }
}

TEST_F(Threads, BalanceAFewGrainsInWholeUnits) {
  const auto ranges_of = [](std::int64_t count) {
    std::vector<std::int64_t> ends(count);
    parallel_balanced(count, 80, 16, 2,
                      [&](std::int64_t begin, std::int64_t end, int) { ends.at(begin) += end; });
    std::erase(ends, 0);
    return ends;
  };
  using Ends = std::vector<std::int64_t>;
  EXPECT_EQ(ranges_of(0), Ends());
  EXPECT_EQ(ranges_of(80), Ends({80}));
  EXPECT_EQ(ranges_of(90), Ends({48, 90}));
  EXPECT_EQ(ranges_of(1280), Ends({640, 1280}));
  EXPECT_GT(ranges_of(1281).size(), 2);
}

TEST_F(Threads, BalancedWorkHasARangeForEachOfManyThreads) {
  set_num_threads(70);
  std::atomic<int> ranges = 0;
  parallel_balanced(140, 2, 1, 70, [&](auto, auto, int) { ++ranges; });
  EXPECT_EQ(ranges, 70);
}

TEST_F(Threads, CoverEachItemOnce) {
  for (const std::int64_t count : {0, 1, 7, 1000, 100003}) {
    EXPECT_TRUE(covers_each_item_once(count, 3));
  }
}

TEST_F(Threads, SmallWorkStaysOnTheCallingThread) {
  std::thread::id ran_on;
  parallel_for(64, 64, 4, [&](auto, auto, int) { ran_on = std::this_thread::get_id(); });
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST_F(Threads, CallsMayBeNestedAndConcurrent) {
  std::atomic<int> right = 0;
  const auto nest = [&] {
    parallel_for(50, 1, 4, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t item = begin; item < end; ++item) {
        right += covers_each_item_once(500, 7) ? 1 : 0;
      }
    });
  };
  std::thread other(nest);
  nest();
  other.join();
  EXPECT_EQ(right, 100);
}

TEST_F(Threads, AHelpersExceptionReachesTheCaller) {
  std::latch both_here(2);
  const auto body = [&](auto, auto, int worker) {
    both_here.arrive_and_wait();
    if (worker == 1) {
      throw ValueError("from a helper");
    }
  };
  EXPECT_ERROR(ValueError, parallel_for(2, 1, 2, body), "from a helper");
  EXPECT_TRUE(covers_each_item_once(100, 1));
}

TEST_F(Threads, AForkedChildHasThreadsOfItsOwn) {
  meet(4);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    meet(4);
    _exit(covers_each_item_once(1000, 1) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Threads, TheCountIsChecked) {
  EXPECT_ERROR(ValueError, set_num_threads(-1), "cannot use -1 threads");
  EXPECT_EQ(get_num_threads(), 4);
  setenv("PLANUM_NUM_THREADS", "3", 1);
  set_num_threads(0);
  EXPECT_EQ(get_num_threads(), 3);
  setenv("PLANUM_NUM_THREADS", "many", 1);
  set_num_threads(0);
  EXPECT_ERROR(ValueError, get_num_threads(), "PLANUM_NUM_THREADS is 'many'");
  unsetenv("PLANUM_NUM_THREADS");
}

}  // namespace
}  // namespace planum::core
