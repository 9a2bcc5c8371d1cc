// The CPU's methods on each instruction set. Thresholds are lowered so that small arrays take the
// paths of large ones, and each array ends where its memory does, for AddressSanitizer to watch.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <new>
#include <numeric>
#include <string>
#include <utility>

#include "copy/checks.hpp"
#include "copy/cpu/job.hpp"
#include "planum/threads.hpp"
#include "support/allocations.hpp"
#include "support/targets.hpp"

namespace planum::test {
namespace {

using copying::cpu::Thresholds;

constexpr int threads = 3;
constexpr Thresholds as_large = {.prefetch_bytes = 0, .stream_bytes = 0, .thread_bytes = 4096};
constexpr Thresholds as_medium = {.prefetch_bytes = 0, .thread_bytes = 4096};

/// Bytes that start `shift` past an address that is aligned as a workspace.
class Memory {
 public:
  Memory(const Bytes& bytes, std::size_t shift)
      : start_(static_cast<std::byte*>(operator new(shift + bytes.size(), alignment))),
        bytes_(start_.get() + shift, bytes.size()) {
    std::ranges::copy(bytes, bytes_.begin());
  }

  std::byte* data() const { return bytes_.data(); }
  Bytes bytes() const { return {bytes_.begin(), bytes_.end()}; }

 private:
  static constexpr std::align_val_t alignment{256};
  struct Delete {
    void operator()(std::byte* start) const { operator delete(start, alignment); }
  };

  std::unique_ptr<std::byte, Delete> start_;
  std::span<std::byte> bytes_;
};

/// Random bytes from an array's lowest address to its highest.
struct Image {
  Image(Random& random, const ArraySpec& spec)
      : item(static_cast<std::int64_t>(itemsize(spec.dtype()))), offsets(element_offsets(spec)) {
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    origin = -lowest * item;
    bytes = random_bytes(random, (highest - lowest + 1) * item);
  }

  Bytes elements() const {
    Bytes all(offsets.size() * item);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      std::copy_n(&bytes[origin + offsets[i] * item], item, &all[i * item]);
    }
    return all;
  }

  Bytes with_elements(const Bytes& all) const {
    Bytes result = bytes;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      std::copy_n(&all[i * item], item, &result[origin + offsets[i] * item]);
    }
    return result;
  }

  std::int64_t item;
  std::vector<std::int64_t> offsets;
  std::int64_t origin = 0;
  Bytes bytes;
};

class CpuMover : public ::testing::Test {
 protected:
  void SetUp() override { set_num_threads(threads); }
  void TearDown() override { set_num_threads(0); }

  /// Every byte of the output's memory must be right, gaps included.
  void check(const ArraySpec& source, const ArraySpec& out) {
    const Image from(random_, source);
    const Image to(random_, out);
    const copying::CopyLayout layout = copying::make_layout(source, out, copying::widest_word);
    const Bytes expected = to.with_elements(
        reference::convert(from.elements(), source.dtype(), out.dtype(), layout.conjugates));
    for_each_target([&] {
      for (const Thresholds& thresholds : {Thresholds{}, as_medium, as_large}) {
        const auto mover = copying::cpu::make_mover(layout, threads, thresholds);
        const std::size_t out_shift = pick_shift();
        const Memory source_memory(from.bytes, pick_shift());
        const Memory out_memory(to.bytes, out_shift);
        const Memory workspace(Bytes(mover->workspace_bytes()), 0);
        mover->run(out_memory.data() + to.origin, source_memory.data() + from.origin,
                   workspace.data(), {});
        methods_ += mover->describe() + "\n";
        ASSERT_TRUE(same_bytes(out_memory.bytes(), expected, DType::uint8))
            << mover->describe() << "\n"
            << fmt::format("shape {}, strides {} to {}, shift {}", fmt::join(out.shape(), ","),
                           fmt::join(source.strides(), ","), fmt::join(out.strides(), ","),
                           out_shift);
      }
    });
  }

  void check_permutation(DType from, const Dims& shape, const Dims& axes, DType to) {
    const ArraySpec source = permuted(from, shape, axes, {});
    check(source, {to, source.shape()});
  }

  void check_permutation(DType dtype, const Dims& shape, const Dims& axes) {
    check_permutation(dtype, shape, axes, dtype);
  }

  Dims random_order(int rank) {
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      axes.push_back(axis);
    }
    std::shuffle(axes.begin(), axes.end(), random_);
    return axes;
  }

  bool has_used(const std::string& method) const {
    return methods_.find(method) != std::string::npos;
  }

  Random random_{1};
  std::string methods_;

 private:
  std::size_t pick_shift() {
    const std::int64_t unit = std::int64_t{1} << pick(random_, 0, 6);
    return pick(random_, 0, 63) / unit * unit;
  }
};

constexpr std::array words = {DType::uint8, DType::uint16, DType::float32, DType::float64,
                              DType::complex128};

TEST_F(CpuMover, TransposesMatricesAroundTheSizesOfVectorsAndTiles) {
  for (const DType dtype : words) {
    for (const std::int64_t rows : {5, 16, 17, 64, 131}) {
      for (const std::int64_t columns : {7, 16, 33, 64, 200}) {
        check_permutation(dtype, {rows, columns}, {1, 0});
      }
    }
    check_permutation(dtype, {1216, 192}, {1, 0});
    check_permutation(dtype, {4096, 20}, {1, 0});
    check_permutation(dtype, {1201, 150}, {1, 0});
  }
  EXPECT_TRUE(has_used("transposed in registers"));
  EXPECT_TRUE(has_used("streamed"));
}

TEST_F(CpuMover, TransposesMatricesWithGapsBetweenTheColumns) {
  for (const DType dtype : words) {
    for (const std::int64_t step : {-2, 2, 3, 7, 8}) {
      for (const Dims& shape : {Dims{23, 16}, Dims{70, 65}, Dims{140, 530}}) {
        check({dtype, shape, {step, 8 * shape[0]}}, {dtype, shape});
      }
    }
  }
}

TEST_F(CpuMover, InterleavesAndDeinterleavesChannels) {
  for (const DType dtype : words) {
    for (std::int64_t channels = 2; channels <= 17; ++channels) {
      for (const std::int64_t pixels : {3, 67, 2051}) {
        check_permutation(dtype, {2, pixels, channels}, {0, 2, 1});
        check_permutation(dtype, {2, channels, pixels}, {0, 2, 1});
      }
    }
  }
  EXPECT_TRUE(has_used(" interleaved"));
  EXPECT_TRUE(has_used("deinterleaved"));
}

TEST_F(CpuMover, DoesNotStreamPiecesOfAFewBytes) {
  check({DType::uint8, {9000, 2}, {1, 9000}}, {DType::uint8, {9000, 2}, {4, 1}});
  EXPECT_FALSE(has_used("streamed"));
  check({DType::uint8, {9000, 2}, {-1, 9000}}, {DType::uint8, {9000, 2}});
  EXPECT_FALSE(has_used("interleaved"));
}

TEST_F(CpuMover, PermutesManyShortAxes) {
  for (const DType dtype : words) {
    Dims shape;
    Dims reversed;
    for (int axis = 0; axis < 14; ++axis) {
      shape.push_back(2);
      reversed.push_back(13 - axis);
    }
    check_permutation(dtype, shape, reversed);
    for (int number = 0; number < 4; ++number) {
      check_permutation(dtype, shape, random_order(14));
      check_permutation(dtype, {3, 5, 2, 7, 4, 3, 6}, random_order(7));
    }
  }
  EXPECT_TRUE(has_used("gathered"));
}

TEST_F(CpuMover, MovesItemsOfAnySize) {
  for (const std::size_t bytes :
       {3, 5, 6, 7, 12, 15, 24, 32, 33, 63, 64, 65, 192, 257, 1030, 4100}) {
    const auto side = static_cast<std::int64_t>(bytes < 100 ? 90 : 11);
    check_permutation(opaque_dtype(bytes), {side + 3, side}, {1, 0});
    check_permutation(opaque_dtype(bytes), {5, 3, side}, {2, 1, 0});
  }
}

TEST_F(CpuMover, StreamsRunsOfSeveralCacheLines) {
  for (const std::int64_t run : {127, 128, 129, 191, 320, 1001}) {
    const Dims shape = {19, 23, run};
    const ArraySpec out(DType::uint8, shape);
    check_permutation(DType::uint8, shape, {1, 0, 2});
    check_permutation(DType::uint8, {9, 2, 3, run}, {0, 2, 1, 3});
    check({DType::uint8, shape, {-run, -19 * run - 5, 1}}, out);
    check({DType::uint8, shape, {run, 0, 1}}, out);
    check({DType::uint8, shape, {run, 19 * run, 1}}, {DType::uint8, shape, {23 * run + 7, run, 1}});
  }
  EXPECT_TRUE(has_used("streamed item by item"));
}

TEST_F(CpuMover, FlipsAndRotatesImagesAndReordersTheirChannels) {
  for (const DType dtype : {DType::uint8, DType::uint16, DType::float32}) {
    for (const std::int64_t width : {2, 7, 190, 1901}) {
      const Dims shape = {std::min<std::int64_t>(30'000 / width, 400), width, 3};
      const ArraySpec out(dtype, shape);
      check({dtype, shape, {3 * width, 3, -1}}, out);
      check({dtype, shape, {3 * width, -3, 1}}, out);
      check({dtype, shape, {4 * width + 4, 4, 1}}, out);
      check({dtype, shape, {width, 1, 0}}, out);
      check({dtype, shape, {-3, 3 * shape[0], 1}}, out);
      check({dtype, shape, {3, -3 * shape[0], 1}}, out);
      check({dtype, shape, {4, 4 * shape[0], 1}}, out);
    }
  }
  EXPECT_TRUE(has_used("shuffled"));
}

TEST_F(CpuMover, RandomPermutations) {
  for (int number = 0; number < 200 && !HasFailure(); ++number) {
    const Dims shape = random_shape(random_, 6, 60'000);
    check_permutation(words[number % words.size()], shape, random_order(shape.size()));
  }
}

TEST_F(CpuMover, RandomStridesOnBothSides) {
  for (int number = 0; number < 300 && !HasFailure(); ++number) {
    const DType dtype = number % 6 == 5 ? opaque_dtype(pick(random_, 1, 40)) : words[number % 6];
    const Dims shape = random_shape(random_, 5, 20'000);
    Dims strides = random_layout(random_, dtype, shape, {}).strides();
    if (pick(random_, 0, 3) == 0) {
      strides[static_cast<int>(pick(random_, 0, shape.size() - 1))] = 0;
    }
    check({dtype, shape, strides}, pick(random_, 0, 1) == 0
                                       ? ArraySpec(dtype, shape)
                                       : random_layout(random_, dtype, shape, {}));
  }
}

TEST_F(CpuMover, ConvertsOnTheWay) {
  using enum DType;
  constexpr std::array<std::pair<DType, DType>, 6> pairs = {{{uint8, float32},
                                                             {float32, float16},
                                                             {float64, uint8},
                                                             {int16, complex128},
                                                             {bfloat16, float64},
                                                             {complex64, complex64}}};
  for (int number = 0; number < 180 && !HasFailure(); ++number) {
    const auto [from, to] = pairs[number % pairs.size()];
    const Dims shape = random_shape(random_, 4, 40'000);
    if (pick(random_, 0, 1) == 0) {
      const ArraySpec source = permuted(from, shape, random_order(shape.size()), {});
      check(source.conj(), {to, source.shape()});
    } else {
      const ArraySpec source = random_layout(random_, from, shape, {});
      check(source.conj(), random_layout(random_, to, shape, {}));
    }
  }
}

TEST_F(CpuMover, WalksLongRows) {
  for (const DType dtype : words) {
    for (const std::int64_t step : {-2, -1, 0, 1, 2, 3, 4, 5}) {
      check({dtype, {3, 2500}, {13'000, step}}, {dtype, {3, 2500}});
    }
  }
  check({DType::uint8, {9001}}, {DType::float32, {9001}});
  check({DType::float64, {9001}}, {DType::float16, {9001}});
  EXPECT_TRUE(has_used("rows, streamed"));
  methods_.clear();
  check_permutation(DType::uint8, {3, 5, 4097}, {1, 0, 2});
  check({DType::uint8, {7, 9001}, {-9004, 1}}, {DType::uint8, {7, 9001}, {9010, 1}});
  EXPECT_TRUE(has_used("contiguous rows, streamed"));
}

TEST_F(CpuMover, ARunAllocatesNothing) {
  const ArraySpec out(DType::float32, {300, 200});
  const Memory from(Bytes(out.size() * sizeof(double)), 0);
  const Memory to(Bytes(out.size() * sizeof(float)), 0);
  for (const ArraySpec& source :
       {ArraySpec(DType::float32, {300, 200}, {1, 300}),
        ArraySpec(DType::float32, {300, 200}, {2, 600}),
        ArraySpec(DType::float64, {300, 200}, {1, 300}), ArraySpec(DType::float64, {300, 200})}) {
    const auto mover = copying::cpu::make_mover(
        copying::make_layout(source, out, copying::widest_word), threads, as_large);
    const Memory workspace(Bytes(mover->workspace_bytes()), 0);
    // The first run may start the pool's threads.
    mover->run(to.data(), from.data(), workspace.data(), {});
    const std::size_t before = heap_allocations();
    mover->run(to.data(), from.data(), workspace.data(), {});
    EXPECT_EQ(heap_allocations(), before) << mover->describe();
  }
}

}  // namespace
}  // namespace planum::test
