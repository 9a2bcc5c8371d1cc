#pragma once

#include "cuda/kernel.cuh"
#include "cuda/kernel_loops.cuh"
#include "planum/device/math.cuh"

namespace planum::linalg {

inline constexpr int merge_threads = 256;
/// Of a thread in `MergeKernel::merge`. With one, too few loads would be under way.
inline constexpr int merged_columns = 8;

/// The elements of shared memory for one factor, in `MergeKernel::update`.
PLANUM_HOST_DEVICE constexpr int staged_factor_size(int order, int depth) {
  return (order | 1) * depth;
}

#ifdef PLANUM_DEVICE_CODE

/// c = sums + beta * c on one triangle of column-major matrices.
template <typename T, int rank>
struct MergeKernel {
  using Real = device::detail::Real<T>;

  /// Unlike a `Complex`, it is aligned as the other members are.
  struct Weight {
    double re;
    double im;
  };

  struct Parameters {
    char* c;
    /// For `merge`, the dense sums, or null for zeros. For `update`, the factors.
    const char* source;
    Weight alpha;
    Weight beta;
    long long matrices;
    long long order;
    long long pitch;
    long long is_lower;
    long long is_hermitian;
    /// For `update`.
    long long depth;
    long long a_pitch;
    long long is_transposed;
    long long per_block;
    /// Of the factors and of `c`, in bytes.
    cuda::KernelLoops<long long, rank, 2> batch;
  };

  static PLANUM_DEVICE void merge(const Parameters& given) {
    const long long groups = (given.order + merged_columns - 1) / merged_columns;
    const long long index = cuda::thread_in_grid();
    const long long line = quotient(index, given.order);
    const long long matrix = quotient(line, groups);
    const long long row = index - line * given.order;
    const long long first = (line - matrix * groups) * merged_columns;
    if (matrix >= given.matrices) {
      return;
    }
    const auto* sums = reinterpret_cast<const T*>(given.source);
    T* c = result_of(given, matrix) + row;
    T values[merged_columns];
    T before[merged_columns];
    PLANUM_UNROLL
    for (int number = 0; number < merged_columns; ++number) {
      const long long column = first + number;
      const bool is_own = is_inside(given, row, column);
      values[number] = is_own && sums != nullptr
                           ? sums[(matrix * given.order + column) * given.order + row]
                           : T{};
      before[number] = is_own && has_beta(given) ? c[column * given.pitch] : T{};
    }
    PLANUM_UNROLL
    for (int number = 0; number < merged_columns; ++number) {
      const long long column = first + number;
      if (is_inside(given, row, column)) {
        c[column * given.pitch] = merged(given, values[number], before[number], row == column);
      }
    }
  }

  /// Forms the sums too. A block takes `per_block` small matrices.
  static PLANUM_DEVICE void update(const Parameters& given) {
    const auto order = static_cast<unsigned>(given.order);
    const auto depth = static_cast<unsigned>(given.depth);
    const long long first = blockIdx.x * given.per_block;
    const long long left = given.matrices - first;
    const auto count = static_cast<unsigned>(left < given.per_block ? left : given.per_block);
    const auto staged = [&](unsigned matrix, unsigned row, unsigned step) -> T& {
      return cuda::shared_memory<T>()[(matrix * depth + step) * (order | 1) + row];
    };
    const bool turns = given.is_transposed != 0;
    const bool is_hermitian = given.is_hermitian != 0;
    const unsigned length = turns ? depth : order;
#pragma unroll 4
    for (unsigned index = threadIdx.x; index < count * order * depth; index += merge_threads) {
      const unsigned matrix = index / (order * depth);
      const unsigned line = index % (order * depth) / length;
      const unsigned place = index % length;
      const char* a = given.source + given.batch.offsets(first + matrix).of[0];
      const T value = reinterpret_cast<const T*>(a)[line * given.a_pitch + place];
      staged(matrix, turns ? line : place, turns ? place : line) =
          turns && is_hermitian ? device::detail::conjugate(value) : value;
    }
    __syncthreads();
    // Each column is paired with one from the other end, so that every thread has an element.
    const unsigned pairs = (order + 1) / 2;
    for (unsigned index = threadIdx.x; index < count * pairs * (order + 1);
         index += merge_threads) {
      const unsigned place = index % (order + 1);
      const unsigned pair = index / (order + 1) % pairs;
      const unsigned matrix = index / (order + 1) / pairs;
      const bool is_early = place <= pair;
      if (!is_early && 2 * pair + 1 == order) {
        continue;
      }
      const unsigned high = is_early ? pair : order - 1 - pair;
      const unsigned low = is_early ? place : place - pair - 1;
      const unsigned row = given.is_lower != 0 ? order - 1 - low : low;
      const unsigned column = given.is_lower != 0 ? order - 1 - high : high;
      T sum{};
#pragma unroll 8
      for (unsigned step = 0; step < depth; ++step) {
        const T other = staged(matrix, column, step);
        sum = device::detail::add_product(staged(matrix, row, step),
                                          is_hermitian ? device::detail::conjugate(other) : other,
                                          sum);
      }
      T& c = result_of(given, first + matrix)[row + column * given.pitch];
      c = merged(given, weighted(sum, given.alpha), has_beta(given) ? c : T{}, row == column);
    }
  }

 private:
  /// A division of 64 bits takes several times as long.
  static PLANUM_DEVICE long long quotient(long long dividend, long long divisor) {
    return dividend >> 32 == 0 ? static_cast<unsigned>(dividend) / static_cast<unsigned>(divisor)
                               : dividend / divisor;
  }

  static PLANUM_DEVICE bool is_inside(const Parameters& given, long long row, long long column) {
    return given.is_lower != 0 ? row >= column : row <= column && column < given.order;
  }

  /// Multiplying by a real weight as by a complex one would turn an infinity into NaN.
  static PLANUM_DEVICE T weighted(T value, Weight weight) {
    if constexpr (device::detail::is_complex<T>) {
      if (weight.im != 0) {
        return value * T{static_cast<Real>(weight.re), static_cast<Real>(weight.im)};
      }
    }
    return value * static_cast<Real>(weight.re);
  }

  static PLANUM_DEVICE T* result_of(const Parameters& given, long long matrix) {
    return reinterpret_cast<T*>(given.c + given.batch.offsets(matrix).of[1]);
  }

  static PLANUM_DEVICE bool has_beta(const Parameters& given) {
    return given.beta.re != 0 || given.beta.im != 0;
  }

  static PLANUM_DEVICE T merged(const Parameters& given, T sum, T before, bool is_on_diagonal) {
    const T value = sum + weighted(before, given.beta);
    const bool is_real = given.is_hermitian != 0 && is_on_diagonal;
    return is_real ? device::detail::convert<T>(device::detail::real_part(value)) : value;
  }
};

#endif

}  // namespace planum::linalg
