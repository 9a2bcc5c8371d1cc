#include "dense/cpu/algebra.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <limits>
#include <utility>

#include "core/threads.hpp"

namespace planum::linalg::dense::cpu {
namespace {

using linalg::cpu::Syrk;
using linalg::cpu::Trsm;

constexpr int run_granule = 64;

template <class T>
constexpr std::int64_t parts_of = has_parts<T> ? 2 : 1;

/// Where run `number` of `runs` starts. No run is so short that `Trsm` would sum it otherwise.
int start_of_run(int count, int number, int runs) {
  const std::int64_t granules = count / run_granule;
  return number == runs ? count : static_cast<int>(granules * number / runs) * run_granule;
}

}  // namespace

template <class T>
std::size_t Algebra<T>::scratch_bytes(int order) {
  const std::size_t for_solves = Trsm<Real<T>>(has_parts<T>).scratch_bytes(order);
  // No factorization of so few columns forms a product.
  constexpr int unblocked = 8;
  if (order <= unblocked) {
    return for_solves;
  }
  return std::max({for_solves, Syrk<Real<T>>(has_parts<T>, has_parts<T>).scratch_bytes(order),
                   linalg::cpu::product_scratch_bytes<Real<T>>(parts_of<T>)});
}

template <class T>
void Algebra<T>::add_product(Columns<T> c, Block<T> a, Block<T> b, int rows, int columns, int depth,
                             double alpha) const {
  linalg::cpu::add_product<Real<T>>(in_parts(c.block()), in_parts(a), in_parts(b), rows, columns,
                                    depth, alpha, parts_of<T>, scratch_);
}

template <class T>
void Algebra<T>::subtract_square(Columns<T> c, Columns<T> a, int order, int depth, int part,
                                 int parts) const {
  Syrk<Real<T>>(has_parts<T>, has_parts<T>)
      .run({in_parts(a.block()), in_parts(c.block()), order, depth, true, -1, 1}, scratch_, part,
           parts);
}

template <class T>
void Algebra<T>::solve(const Triangle& triangle, Block<T> x, int columns) const {
  const Block<T> a = triangle.transposes ? triangle.a.transposed() : triangle.a.block();
  Trsm<Real<T>>(has_parts<T>)
      .run({in_parts(a), in_parts(x), triangle.order, columns,
            triangle.is_lower != triangle.transposes, triangle.has_unit_diagonal,
            triangle.conjugates && has_parts<T>},
           scratch_);
}

template <class T>
void Algebra<T>::multiply(const Triangle& triangle, T* x) const {
  const int order = triangle.order;
  conjugate<T>({x, order}, order, triangle.conjugates ? 1 : 0);
  constexpr int lines = 8;
  for (int done = 0; done < order; done += lines) {
    // Each element is used before it is replaced.
    const int count = std::min(lines, order - done);
    const int first = triangle.is_lower == triangle.transposes ? done : order - done - count;
    const Columns<T> corner = triangle.a.from(first, first);
    std::array<T, lines> negated;
    std::array<T, lines> sums;
    for (int line = 0; line < count; ++line) {
      negated[line] = -x[first + line];
      sums[line] =
          triangle.has_unit_diagonal ? negated[line] : times(negated[line], corner(line, line));
    }
    for (int column = 0; column < count; ++column) {
      const int last = triangle.is_lower ? count : column;
      for (int row = triangle.is_lower ? column + 1 : 0; row < last; ++row) {
        sums[triangle.transposes ? column : row] +=
            times(corner(row, column), negated[triangle.transposes ? row : column]);
      }
    }
    const int beside = triangle.is_lower ? first + count : 0;
    const int length = triangle.is_lower ? order - beside : first;
    const T* strip = triangle.a.from(beside, first).data;
    if (triangle.transposes) {
      vectors.subtract_dots(sums.data(), strip, corner.pitch, x + beside, length, count);
    } else {
      vectors.subtract_columns(x + beside, x + beside, strip, corner.pitch, negated.data(), length,
                               count);
    }
    std::transform(sums.begin(), sums.begin() + count, x + first, std::negate());
  }
  conjugate<T>({x, order}, order, triangle.conjugates ? 1 : 0);
}

template <class T>
int Crew<T>::workers_for(double work) const {
  const double worthwhile = work * parts_of<T> * parts_of<T> / linalg::cpu::grain_work;
  return static_cast<int>(std::clamp<double>(worthwhile, 1, workers));
}

template <class T>
void Crew<T>::share(int tasks, int threads, core::FunctionRef<void(int, const Crew&)> run) const {
  core::parallel_for(tasks, 1, threads, [&](std::int64_t begin, std::int64_t end, int worker) {
    for (std::int64_t task = begin; task < end; ++task) {
      run(static_cast<int>(task), member(worker));
    }
  });
}

template <class T>
void Crew<T>::share_runs(int count, double work,
                         core::FunctionRef<void(int, int, const Crew&)> run) const {
  const int runs = std::clamp(count / run_granule, 1, workers_for(work));
  share(runs, runs, [&](int number, const Crew& alone) {
    const int first = start_of_run(count, number, runs);
    run(first, start_of_run(count, number + 1, runs) - first, alone);
  });
}

template <class T>
void Crew<T>::share_behind(core::FunctionRef<void(const Crew&)> ahead, int count, double work,
                           core::FunctionRef<void(int, int, const Crew&)> run) const {
  const int threads = workers_for(work);
  const auto end_of_run = [&](int first) {
    const int granules = (count - first) / run_granule;
    const int own = std::max(threads == 1 ? granules : 2 * granules / (3 * threads), 2);
    return own >= granules ? count : first + own * run_granule;
  };
  std::atomic<int> next = 0;
  share(threads, threads, [&](int task, const Crew& alone) {
    if (task == 0) {
      ahead(alone);
    }
    for (int first = next; first < count; first = next) {
      if (const int last = end_of_run(first); next.compare_exchange_strong(first, last)) {
        run(first, last - first, alone);
      }
    }
  });
}

template <class T>
void swap_rows(Columns<T> a, int columns, const int* pivots, int first, int last, bool undoes) {
  // The rows lie all over a column, so several columns wait for the cache together.
  constexpr int together = 4;
  for (int left = 0; left < columns; left += together) {
    const int right = std::min(left + together, columns);
    for (int step = first; step < last; ++step) {
      const int row = undoes ? first + last - 1 - step : step;
      const int other = std::abs(pivots[row]) - 1;
      for (int column = left; column < right && other != row; ++column) {
        std::swap(a(row, column), a(other, column));
      }
    }
  }
}

template <class T>
int place_of_largest(const T* values, int count, const VectorKernels<T>& vectors) {
  constexpr int piece = 128;
  int start = 0;
  Real<T> largest = 0;
  for (int first = 0; first < count; first += piece) {
    const Real<T> own = vectors.largest(values + first, std::min(piece, count - first));
    start = own > largest ? first : start;
    largest = std::max(largest, own);
  }
  const T* found = std::find_if(values + start, values + count,
                                [&](T value) { return !(size_of(value) < largest); });
  return found == values + count ? 0 : static_cast<int>(found - values);
}

template <class T>
void divide(T* out, const T* in, T divisor, int count, const VectorKernels<T>& vectors) {
  if (size_of(divisor) >= std::numeric_limits<Real<T>>::min()) {
    vectors.scale(out, in, T{1} / divisor, count);
  } else {
    std::transform(in, in + count, out, [&](T value) { return value / divisor; });
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PLANUM_INSTANTIATE(T)                                            \
  template class Algebra<T>;                                             \
  template struct Crew<T>;                                               \
  template void swap_rows(Columns<T>, int, const int*, int, int, bool);  \
  template int place_of_largest(const T*, int, const VectorKernels<T>&); \
  template void divide(T*, const T*, T, int, const VectorKernels<T>&)
// NOLINTEND(bugprone-macro-parentheses)
PLANUM_INSTANTIATE(float);
PLANUM_INSTANTIATE(double);
PLANUM_INSTANTIATE(std::complex<float>);
PLANUM_INSTANTIATE(std::complex<double>);

}  // namespace planum::linalg::dense::cpu
