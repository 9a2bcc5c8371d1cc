#include "sparse/cpu/dense.hpp"

#include "core/numbers.hpp"

namespace planum::sparse::cpu {
namespace {

/// Tiles start at multiples of this.
constexpr Index tile_granule = 64;

/// By columns or by rows, as the triangle lies.
template <class T>
void substitute(const typename Dense<T>::Triangle& triangle, T* x) {
  const Index order = triangle.order;
  const bool is_before = triangle.is_lower == triangle.a.is_row_major;
  for (Index step = 0; step < order; ++step) {
    const Index own = triangle.is_lower ? step : order - 1 - step;
    const T* line = triangle.a.data + own * triangle.a.pitch;
    const Index begin = is_before ? 0 : own + 1;
    const Index end = is_before ? own : order;
    T value = x[own];
    if (triangle.a.is_row_major) {
      for (Index other = end - 1; other >= begin; --other) {
        value -= times(line[other], x[other]);
      }
    }
    value = triangle.has_unit_diagonal ? value : value / line[own];
    x[own] = value;
    for (Index other = begin; other < end && !triangle.a.is_row_major; ++other) {
      x[other] -= times(line[other], value);
    }
  }
}

}  // namespace

template <class T>
std::byte* Dense<T>::scratch(std::size_t bytes) {
  if (!scratch_ || scratch_->size() < static_cast<std::int64_t>(bytes)) {
    scratch_ = Tensor::empty(DType::uint8, {static_cast<std::int64_t>(bytes)});
  }
  return static_cast<std::byte*>(scratch_->data());
}

// To the kernel, whose sums are row-major, this is the product of the transposes.
template <class T>
void Dense<T>::subtract_product(T* c, std::int64_t pitch, const Block<const T>& a,
                                const Block<const T>& b, Index rows, Index columns, Index depth,
                                bool adds) {
  constexpr std::int64_t parts = has_parts<T> ? 2 : 1;
  const auto gemm =
      linalg::cpu::gemm_for(in_parts(b.transposed()), in_parts(a.transposed()), parts);
  std::byte* memory = scratch(gemm.scratch_bytes());
  for (std::int64_t first = 0; first < rows; first += gemm.block_columns()) {
    gemm.run({.a = reinterpret_cast<const std::byte*>(b.data),
              .b = reinterpret_cast<const std::byte*>(a.from(first, 0, 1).data),
              .rows = columns,
              .columns = std::min(gemm.block_columns(), rows - first),
              .depth = depth,
              .alpha = -1,
              .sums = reinterpret_cast<Real<T>*>(c + first),
              .pitch = pitch * parts,
              .adds = adds},
             memory, [](std::int64_t /*first_row*/, std::int64_t /*rows*/) {});
  }
}

template <class T>
void Dense<T>::subtract_lower(T* c, std::int64_t pitch, const Block<const T>& a,
                              const Block<const T>& b, Index order, Index depth, bool adds) {
  constexpr Index strip = 48;
  for (Index first = 0; first < order; first += strip) {
    subtract_product(c + first * (pitch + 1), pitch, a.from(first, 0, 1), b.from(0, first, 1),
                     order - first, std::min(strip, order - first), depth, adds);
  }
}

template <class T>
void Dense<T>::solve(const Triangle& triangle, const Block<T>& x, Index columns) {
  // One or two columns are summed in another order. Threads may leave the last ones on their own,
  // so they always are.
  if (const Index last = columns % tile_granule; columns > last && last > 0 && last <= 2) {
    solve(triangle, x, columns - last);
    solve(triangle, x.from(0, columns - last, 1), last);
    return;
  }
  trsm_.run({in_parts(triangle.a), in_parts(x), triangle.order, columns, triangle.is_lower,
             triangle.has_unit_diagonal, triangle.conjugates && has_parts<T>},
            scratch(trsm_.scratch_bytes(triangle.order)));
}

template <class T>
void Dense<T>::solve_vector(const Triangle& triangle, T* x) const {
  constexpr Index step = 8;
  const Block<const T>& a = triangle.a;
  for (Index done = 0; done < triangle.order; done += step) {
    const Index count = std::min(step, triangle.order - done);
    const Index first = triangle.is_lower ? done : triangle.order - done - count;
    if (a.is_row_major && done > 0) {
      const Index known = triangle.is_lower ? 0 : first + count;
      subtract_vector(x + first, a.from(first, known, 1), x + known, count, done);
    }
    substitute<T>({a.from(first, first, 1), count, triangle.is_lower, triangle.has_unit_diagonal},
                  x + first);
    if (const Index left = triangle.order - done - count; !a.is_row_major && left > 0) {
      const Index unknown = triangle.is_lower ? first + count : 0;
      subtract_vector(x + unknown, a.from(unknown, first, 1), x + first, left, count);
    }
  }
}

template <class T>
void Team<T>::share_tiles(const Tile& area, Index width, bool is_lower, Index depth,
                          core::FunctionRef<void(const Tile&, Dense<T>&)> body) const {
  const int sharers = is_worth_sharing(area, depth) ? workers : 1;
  const Index strips = core::ceil_div(area.columns(), width);
  const Index pieces =
      sharers == 1 ? 1 : core::ceil_div((is_lower && strips > 1 ? 6 : 2) * sharers, strips);
  const Index height = core::round_up(
      std::max(core::ceil_div(area.rows(), pieces), is_lower ? width : 128), tile_granule);
  const Index down = core::ceil_div(area.rows(), height);
  monitor.share(std::int64_t{strips} * down, sharers, [&](std::int64_t number, int worker) {
    const auto across = static_cast<Index>(number / down) * width;
    const Index top =
        area.top + (is_lower ? across : 0) + static_cast<Index>(number % down) * height;
    const Tile tile{top, std::min(top + height, area.bottom), area.left + across,
                    std::min(area.left + across + width, area.right)};
    if (tile.rows() <= 0) {
      return;
    }
    if (worker == 0) {
      body(tile, dense);
    } else {
      pool.lend([&](Dense<T>& own) { body(tile, own); });
    }
    monitor.advance(0);
  });
}

PLANUM_FOR_EACH_SCALAR(Dense);
template struct Team<float>;
template struct Team<double>;
template struct Team<std::complex<float>>;
template struct Team<std::complex<double>>;

}  // namespace planum::sparse::cpu
