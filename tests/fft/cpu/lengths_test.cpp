#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <set>
#include <vector>

#include "fft/cpu/kernels.hpp"
#include "fft/cpu/row_fft.hpp"
#include "fft/cpu/table.hpp"
#include "planum/fft.hpp"
#include "precise.hpp"

// The accuracy of every method that a length can lead to, on every instruction set.

namespace planum::fft::cpu::test {
namespace {

constexpr std::size_t max_swept_length = 2100;

/// The parts of complex numbers in turn, or real numbers.
using Scalars = std::vector<long double>;

Scalars interleaved(const Signal& values) {
  Scalars scalars;
  for (const Precise& value : values) {
    scalars.push_back(value.real());
    scalars.push_back(value.imag());
  }
  return scalars;
}

Scalars real_parts(const Signal& values) {
  Scalars scalars;
  for (const Precise& value : values) {
    scalars.push_back(value.real());
  }
  return scalars;
}

long double norm(const Scalars& values) {
  long double sum = 0;
  for (const long double value : values) {
    sum += value * value;
  }
  return std::sqrt(sum);
}

/// In units of roundoff of a result whose norm is `scale`.
template <class T>
double error_of(const std::vector<T>& actual, const Scalars& expected, long double scale) {
  long double sum = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    sum += (actual[i] - expected[i]) * (actual[i] - expected[i]);
  }
  return static_cast<double>(std::sqrt(sum) / scale / (std::numeric_limits<T>::epsilon() / 2));
}

/// Rounding errors add up at random: 4 units for one transform of the swept lengths, growing with
/// the roots of the number of passes and of the number of transforms.
double allowed_error(std::size_t length, int transforms) {
  const double passes = std::max(1.0, std::log2(length) / std::log2(max_swept_length));
  return 4 * std::sqrt(passes * transforms);
}

struct Example {
  Scalars input;
  Scalars expected;
};

/// The four kinds of transform, all derived from one precise spectrum.
struct Transforms {
  explicit Transforms(std::size_t n) : length(n) {
    const Signal x = noise(n, static_cast<unsigned>(n));
    const Signal terms = precise_dft(x);
    Signal opposite(n);
    Signal half(n / 2 + 1);
    for (std::size_t k = 0; k < n; ++k) {
      opposite[k] = terms[(n - k) % n];
    }
    for (std::size_t k = 0; k < half.size(); ++k) {
      half[k] = (terms[k] + std::conj(opposite[k])) / 2.0L;
    }
    forward = {interleaved(x), interleaved(terms)};
    inverse = {interleaved(x), interleaved(opposite)};
    from_real = {real_parts(x), interleaved(half)};
    to_real = {interleaved(half), real_parts(x)};
    for (long double& value : to_real.expected) {
      value *= static_cast<long double>(n);
    }
    // These parts must be ignored.
    to_real.input[1] = std::numeric_limits<long double>::quiet_NaN();
    if (n % 2 == 0) {
      to_real.input.back() = std::numeric_limits<long double>::quiet_NaN();
    }
  }

  std::size_t length;
  Example forward;
  Example inverse;
  Example from_real;
  Example to_real;
};

template <class T>
void check(const RowFFT<T>& fft, std::size_t length, const Example& example, bool inverse) {
  // Exact sizes let a sanitizer see any access beyond a row.
  const std::vector<T> input(example.input.begin(), example.input.end());
  std::vector<T> output(example.expected.size(), std::numeric_limits<T>::quiet_NaN());
  Table<T> scratch(fft.scratch_size(1), std::numeric_limits<T>::quiet_NaN());
  Worker<T> worker = {.scratch = scratch.data()};
  const T* input_row = input.data();
  T* output_row = output.data();
  fft.run({&input_row, &output_row, 1}, inverse, worker);
  const int transforms = fft.describe().find("Bluestein") == std::string::npos ? 1 : 3;
  EXPECT_LE(error_of(output, example.expected, norm(example.expected)),
            allowed_error(length, transforms))
      << "length " << length << ", " << sizeof(T) << " bytes, inverse " << inverse << ", "
      << fft.describe();
}

template <class T>
void check(const Transforms& examples, const RowFFT<T>& complex_fft, std::size_t rows) {
  const std::size_t length = examples.length;
  check(complex_fft, length, examples.forward, false);
  check(complex_fft, length, examples.inverse, true);
  check(*make_real_fft(best_kernels<T>(), length, rows, false), length, examples.from_real, false);
  check(*make_real_fft(best_kernels<T>(), length, rows, true), length, examples.to_real, true);
}

/// By the method for a lone row, and by that for a batch where it is another.
template <class T>
void check(const Transforms& examples) {
  const auto lone = make_complex_fft(best_kernels<T>(), examples.length, 1);
  const auto batched = make_complex_fft(best_kernels<T>(), examples.length, max_lanes);
  check(examples, *lone, 1);
  const auto real_method = [&](std::size_t rows) {
    return make_real_fft(best_kernels<T>(), examples.length, rows, false)->describe();
  };
  if (batched->describe() != lone->describe() || real_method(max_lanes) != real_method(1)) {
    check(examples, *batched, max_lanes);
  }
}

void check_transforms(std::size_t length) {
  const Transforms examples(length);
  for_each_target([&] {
    check<float>(examples);
    check<double>(examples);
  });
}

/// Each row of a bundle, which is a power of two times the example, must get the bits that it gets
/// alone. The rows are transformed in place, and the spare one must stay as it is.
template <class T>
void check_bundles(const RowFFT<T>& fft, const Example& example, bool inverse) {
  Table<T> scratch(fft.scratch_size(1));
  Worker<T> worker = {.scratch = scratch.data()};
  const auto run = [&](std::size_t first, std::size_t count) {
    std::vector<std::vector<T>> rows(count + 1);
    std::vector<T*> pointers;
    for (std::vector<T>& row : rows) {
      for (const long double part : example.input) {
        const auto exponent = static_cast<int>(first + pointers.size());
        row.push_back(std::isnan(part) ? 0 : std::ldexp(static_cast<T>(part), exponent));
      }
      row.resize(std::max(row.size(), example.expected.size()));
      pointers.push_back(row.data());
    }
    const std::vector<T> spare = rows.back();
    fft.run({pointers.data(), pointers.data(), count}, inverse, worker);
    EXPECT_EQ(rows.back(), spare);
    return rows;
  };
  for (std::size_t count = 2; count <= fft.bundle_size(); ++count) {
    const auto rows = run(0, count);
    for (std::size_t row = 0; row < count; ++row) {
      ASSERT_EQ(rows[row], run(row, 1)[0]) << row << " of " << count << ", " << fft.describe();
    }
  }
}

template <class T>
void check_bundles(const Transforms& examples) {
  const Kernels<T>& kernels = best_kernels<T>();
  const std::size_t length = examples.length;
  check_bundles(*make_complex_fft(kernels, length, max_lanes), examples.forward, false);
  check_bundles(*make_complex_fft(kernels, length, max_lanes), examples.inverse, true);
  check_bundles(*make_real_fft(kernels, length, max_lanes, false), examples.from_real, false);
  check_bundles(*make_real_fft(kernels, length, max_lanes, true), examples.to_real, true);
}

/// Transforms two vectors of columns and three more, each another multiple of the example.
template <class T>
void check_columns(DType dtype, const Example& example, Direction direction) {
  constexpr std::size_t columns = 2 * max_lanes + 3;
  const std::size_t length = example.input.size() / 2;
  const auto at = [](std::size_t scalar, std::size_t column) {
    return 2 * (scalar / 2 * columns + column) + scalar % 2;
  };
  std::vector<T> matrix(2 * length * columns);
  for (std::size_t scalar = 0; scalar < 2 * length; ++scalar) {
    for (std::size_t column = 0; column < columns; ++column) {
      matrix[at(scalar, column)] =
          std::ldexp(static_cast<T>(example.input[scalar]), static_cast<int>(column));
    }
  }
  const ArraySpec spec(dtype, {static_cast<std::int64_t>(length), columns});
  const View view(matrix.data(), spec);
  FFT plan(spec, {.axes = {0}, .norm = Norm::ortho});
  plan.execute(view, view, direction);
  Scalars expected = example.expected;
  for (long double& part : expected) {
    part /= std::sqrt(static_cast<long double>(length));
  }
  for (std::size_t column = 0; column < columns; ++column) {
    std::vector<T> terms(2 * length);
    for (std::size_t scalar = 0; scalar < terms.size(); ++scalar) {
      terms[scalar] = std::ldexp(matrix[at(scalar, column)], -static_cast<int>(column));
    }
    ASSERT_LE(error_of(terms, expected, norm(expected)), allowed_error(length, 1))
        << "column " << column << ", " << plan.describe();
  }
}

/// Checks the last of `rows` copies of a signal.
template <class T>
void check_circular(DType dtype, std::size_t length, std::int64_t rows, const Example& signal,
                    const Scalars& taps) {
  const std::vector<T> x(signal.input.begin(), signal.input.end());
  const std::vector<T> h(taps.begin(), taps.end());
  std::vector<T> y(x.size() * static_cast<std::size_t>(rows), std::numeric_limits<T>::quiet_NaN());
  const ArraySpec row(dtype, {1, static_cast<std::int64_t>(length)});
  const ConstView copies = ConstView(x.data(), row).broadcast_to({rows, row.size()});
  Convolution plan(copies, ConstView(h.data(), row), {.axes = {1}, .mode = Mode::circular});
  plan.execute(copies, View(y.data(), plan.result_spec()));
  y.erase(y.begin(), y.end() - std::ssize(x));
  EXPECT_LE(error_of(y, signal.expected, norm(signal.input) * norm(taps)), allowed_error(length, 3))
      << plan.describe();
}

/// With a real filter, the real part of the complex result is the result for the real part.
void check_convolutions(std::size_t length, std::int64_t rows) {
  const Signal x = noise(length, static_cast<unsigned>(length));
  Signal h = noise(length, 0);
  for (Precise& tap : h) {
    tap.imag(0);
  }
  Signal y = precise_cyclic(x, h);
  const Example real = {real_parts(x), real_parts(y)};
  const Scalars real_taps = real_parts(h);
  // A factor that is exact gives the complex filter both parts.
  for (std::size_t j = 0; j < length; ++j) {
    h[j] *= Precise(1, -0.5L);
    y[j] *= Precise(1, -0.5L);
  }
  const Example complex = {interleaved(x), interleaved(y)};
  const Scalars complex_taps = interleaved(h);
  for_each_target([&] {
    check_circular<float>(DType::float32, length, rows, real, real_taps);
    check_circular<double>(DType::float64, length, rows, real, real_taps);
    check_circular<float>(DType::complex64, length, rows, complex, complex_taps);
    check_circular<double>(DType::complex128, length, rows, complex, complex_taps);
  });
}

/// Powers, a product of five primes, the square of the largest radix, a prime and twice a prime.
const std::vector<std::size_t> long_lengths = {3721,  4096,  5000,  8192,  15015,
                                               19683, 20014, 65536, 65537, 262144};

TEST(CpuLengths, EachTargetHasKernelsOfItsOwn) {
  std::set<const Kernels<float>*> tables;
  std::size_t targets = 0;
  for_each_target([&] {
    tables.insert(&best_kernels<float>());
    ++targets;
  });
  EXPECT_EQ(tables.size(), targets);
}

TEST(CpuLengths, EveryShortTransformIsAccurate) {
  for (std::size_t length = 1; length <= max_swept_length && !HasFailure(); ++length) {
    check_transforms(length);
  }
}

TEST(CpuLengths, LongTransformsAreAccurate) {
  for (const std::size_t length : long_lengths) {
    check_transforms(length);
  }
}

TEST(CpuLengths, ARowDoesNotDependOnItsBundle) {
  for (const std::size_t length : {2, 6, 16, 32, 50, 64, 128, 256}) {
    const Transforms examples(length);
    for_each_target([&] {
      check_bundles<float>(examples);
      check_bundles<double>(examples);
    });
  }
}

// Their last passes have many radices, and the longer ones go piece by piece.
TEST(CpuLengths, ColumnsAreAccurate) {
  for (const std::size_t length : {16, 18, 27, 32, 49, 64, 81, 100, 143, 144, 216, 256, 625, 768}) {
    const Transforms examples(length);
    for_each_target([&] {
      check_columns<float>(DType::complex64, examples.forward, Direction::forward);
      check_columns<float>(DType::complex64, examples.inverse, Direction::inverse);
      check_columns<double>(DType::complex128, examples.forward, Direction::forward);
      check_columns<double>(DType::complex128, examples.inverse, Direction::inverse);
    });
  }
}

TEST(CpuLengths, EveryShortCircularConvolutionIsAccurate) {
  for (std::size_t length = 1; length <= max_swept_length && !HasFailure(); ++length) {
    check_convolutions(length, 1);
  }
}

// A batch puts a row in each lane at many lengths where a lone row does not.
TEST(CpuLengths, BatchedCircularConvolutionsAreAccurate) {
  for (std::size_t length = 1; length <= max_swept_length && !HasFailure(); ++length) {
    constexpr std::size_t smooth = std::size_t{2048} * 729 * 625 * 343 * 11;
    if (length <= 200 || smooth % length == 0) {
      check_convolutions(length, max_lanes);
    }
  }
}

TEST(CpuLengths, LongCircularConvolutionsAreAccurate) {
  for (const std::size_t length : long_lengths) {
    check_convolutions(length, 1);
  }
}

}  // namespace
}  // namespace planum::fft::cpu::test
