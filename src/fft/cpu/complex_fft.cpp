#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "fft/cpu/cyclic_filter.hpp"
#include "fft/cpu/grid.hpp"
#include "fft/cpu/roots.hpp"
#include "fft/cpu/row_fft.hpp"
#include "fft/cpu/strip_fft.hpp"
#include "fft/cpu/table.hpp"

// Term k of the inverse transform is term -k of the forward one. So both directions run the same
// passes, and differ in the tables that the transposes read.

namespace planum::fft::cpu {
namespace {

/// Something for the forward direction, then for the inverse.
template <class Value>
using ByDirection = std::array<Value, 2>;

/// A row in each lane.
template <class T>
class LaneFFT final : public RowFFT<T> {
 public:
  LaneFFT(const Kernels<T>& kernels, Planner& planner, const Split& split)
      : kernels_(kernels),
        split_(split),
        fft_(kernels, planner.radices(split.width)),
        pace_(pace_for(kernels, fft_.pass_count() + 2)) {
    for (std::size_t scalar = 0; scalar < 2 * fft_.length(); ++scalar) {
      places_[0].push_back((2 * fft_.place(scalar / 2) + scalar % 2) * kernels.lanes);
      places_[1].push_back((2 * fft_.opposite_place(scalar / 2) + scalar % 2) * kernels.lanes);
    }
  }

  std::size_t bundle_size() const override { return kernels_.lanes; }
  std::size_t scratch_size(int /*threads*/) const override {
    return spaced<T>(2 * kernels_.lanes * fft_.length());
  }
  double cycles() const override { return split_.cycles; }
  std::size_t own_bytes() const override {
    return fft_.own_bytes() + bytes_of(places_[0], places_[1]);
  }
  std::string describe() const override {
    return fmt::format("{}, a row in each of {} lanes", fft_.describe(), kernels_.lanes);
  }

  void run(const Bundle<T>& rows, bool inverse, Worker<T>& worker) const override {
    const std::size_t scalars = 2 * fft_.length();
    worker.ahead.pace = pace_;
    kernels_.take_rows(fill_lanes(rows.inputs, rows.count).data(), scalars, worker.scratch,
                       static_cast<std::ptrdiff_t>(kernels_.lanes), worker.ahead);
    fft_.forward(worker.scratch, worker.ahead);
    kernels_.put_rows_reordered(worker.scratch, places_[inverse ? 1 : 0].data(), scalars,
                                fill_lanes(rows.outputs, rows.count).data(), worker.ahead);
  }

 private:
  const Kernels<T>& kernels_;
  Split split_;
  StripFFT<T> fft_;
  std::size_t pace_;
  ByDirection<std::vector<std::size_t>> places_;
};

/// Rows so short that each stays in the registers.
template <class T>
class RectangleFFT final : public RowFFT<T> {
 public:
  RectangleFFT(const Kernels<T>& kernels, const Rectangle<T>& shape)
      : kernels_(kernels), shape_(shape), twiddles_(2 * kernels.lanes * shape.height) {
    const UnitRoots roots(shape.height * shape.width);
    for (std::size_t k = 0; k < shape.height; ++k) {
      for (std::size_t lane = 0; lane < kernels.lanes; ++lane) {
        const Complex<double> root = roots(k * (lane % shape.width));
        twiddles_[2 * k * kernels.lanes + lane] = static_cast<T>(root.re);
        twiddles_[(2 * k + 1) * kernels.lanes + lane] = static_cast<T>(root.im);
      }
    }
  }

  std::size_t bundle_size() const override { return max_lanes; }
  std::size_t scratch_size(int /*threads*/) const override { return 0; }
  double cycles() const override {
    return 14 * static_cast<double>(shape_.height * shape_.width) /
           static_cast<double>(kernels_.lanes);
  }
  std::size_t own_bytes() const override { return bytes_of(twiddles_); }
  std::string describe() const override {
    return fmt::format("{} x {} in registers", shape_.height, shape_.width);
  }

  void run(const Bundle<T>& rows, bool inverse, Worker<T>& worker) const override {
    worker.ahead.pace = pace_for(kernels_, 1);
    shape_.transforms[inverse ? 1 : 0](rows.inputs, rows.outputs, rows.count, twiddles_.data(),
                                       worker.ahead);
  }

 private:
  const Kernels<T>& kernels_;
  const Rectangle<T>& shape_;
  Table<T> twiddles_;
};

/// One row across the lanes. A band holds consecutive terms and is transformed by the passes that
/// end in natural order, so the last of them writes whole vectors of the result.
template <class T>
class GridFFT final : public RowFFT<T> {
 public:
  GridFFT(const Kernels<T>& kernels, Planner& planner, const Split& split)
      : kernels_(kernels),
        split_(split),
        grid_(kernels, planner, split),
        pace_(pace_for(kernels, grid_.columns().pass_count() + grid_.rows().pass_count() + 1)) {
    const std::size_t lanes = kernels.lanes;
    std::vector<std::size_t> terms;
    for (std::size_t band = 0; band * lanes < split.height; ++band) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        terms.push_back(grid_.first_of(band, split.height) + lane);
        opposite_rows_.push_back(2 * lanes * grid_.columns().opposite_place(terms.back()));
      }
    }
    grid_.set_bands(terms);
    for (std::size_t column = 0; column < split.width; ++column) {
      places_[0].push_back(2 * lanes * grid_.rows().opposite_place(column));
      places_[1].push_back(2 * lanes * grid_.rows().place(column));
    }
  }

  std::size_t bundle_size() const override { return 1; }
  std::size_t scratch_size(int threads) const override { return strip_offset(threads); }
  double cycles() const override { return split_.cycles; }
  std::size_t own_bytes() const override {
    return grid_.own_bytes() + bytes_of(opposite_rows_, places_[0], places_[1]);
  }
  std::string describe() const override { return grid_.describe(); }

  void run(const Bundle<T>& rows, bool inverse, Worker<T>& worker) const override {
    worker.ahead.pace = pace_;
    grid_.load(rows.inputs[0], worker);
    const auto finish_band = [&](std::size_t index, int thread, Lookahead& ahead) {
      T* strip = worker.scratch + strip_offset(thread);
      Band<T> band = grid_.band(index);
      band.places = places_[inverse ? 1 : 0].data();
      if (inverse) {
        band.rows = opposite_rows_.data() + index * kernels_.lanes;
        kernels_.take_band_conjugate(band, worker.scratch, strip, ahead);
      } else {
        kernels_.take_band(band, worker.scratch, strip, ahead);
      }
      T* terms = rows.outputs[0] + 2 * grid_.first_of(index, split_.height);
      grid_.aim_at_next_columns(terms, grid_.rows(), split_.height, ahead);
      grid_.rows().store(strip, terms, 2 * split_.height, ahead);
    };
    grid_.for_each(grid_.band_count(), worker, finish_band);
  }

 private:
  std::size_t strip_offset(int thread) const {
    return grid_.matrix_size() + static_cast<std::size_t>(thread) * spaced<T>(grid_.band_size());
  }

  const Kernels<T>& kernels_;
  Split split_;
  Grid<T> grid_;
  std::size_t pace_;
  std::vector<std::size_t> opposite_rows_;
  ByDirection<std::vector<std::size_t>> places_;
};

/// Bluestein's algorithm, for any length n. With c[j] = exp(-i pi j^2 / n), the transform of x is
/// c times the convolution of c x with conj(c).
template <class T>
class ChirpFFT final : public RowFFT<T> {
 public:
  ChirpFFT(const Kernels<T>& kernels, Planner& planner, std::size_t length, std::size_t inputs,
           std::size_t outputs, const Split& padded)
      : kernels_(kernels),
        inputs_(inputs),
        outputs_(outputs),
        padded_length_(padded.length()),
        filter_(make_cyclic_filter(kernels, planner, padded, false)) {
    const UnitRoots roots(2 * length);
    chirps_[0].resize(2 * length);
    chirps_[1].resize(2 * length);
    std::size_t square = 0;
    for (std::size_t j = 0; j < length; ++j) {
      const Complex<double> root = roots(square);
      chirps_[0][2 * j] = static_cast<T>(root.re);
      chirps_[0][2 * j + 1] = static_cast<T>(root.im);
      chirps_[1][2 * j] = static_cast<T>(root.re);
      chirps_[1][2 * j + 1] = static_cast<T>(-root.im);
      square = (square + 2 * j + 1) % (2 * length);
    }
    spectra_[0] = spectrum_of(chirps_[1]);
    spectra_[1] = spectrum_of(chirps_[0]);
  }

  std::size_t bundle_size() const override { return filter_->bundle_size(); }
  std::size_t scratch_size(int threads) const override {
    return filter_->scratch_size(threads) + bundle_size() * spaced<T>(2 * padded_length_);
  }
  double cycles() const override { return filter_->cycles(); }
  std::size_t own_bytes() const override {
    return filter_->own_bytes() + bytes_of(chirps_[0], chirps_[1], spectra_[0], spectra_[1]);
  }
  std::string describe() const override {
    return fmt::format("Bluestein on {} as {}", padded_length_, filter_->describe());
  }

  void run(const Bundle<T>& rows, bool inverse, Worker<T>& worker) const override {
    const T* chirp = chirps_[inverse ? 1 : 0].data();
    T* first_padded = worker.scratch + filter_->scratch_size(worker.threads);
    std::array<T*, max_lanes> padded{};
    std::array<const T*, max_lanes> spectra{};
    for (std::size_t row = 0; row < rows.count; ++row) {
      padded[row] = first_padded + row * spaced<T>(2 * padded_length_);
      spectra[row] = spectra_[inverse ? 1 : 0].data();
      kernels_.multiply_rows(rows.inputs[row], chirp, inputs_, padded[row]);
      std::fill(padded[row] + 2 * inputs_, padded[row] + 2 * padded_length_, T{0});
    }
    filter_->convolve({padded.data(), padded.data(), rows.count}, spectra.data(), worker);
    for (std::size_t row = 0; row < rows.count; ++row) {
      kernels_.multiply_rows(padded[row], chirp, outputs_, rows.outputs[row]);
    }
  }

 private:
  /// Of the filter that has chirp[|j|] at each lag j from an input to an output.
  Table<T> spectrum_of(const Table<T>& chirp) const {
    Table<T> taps(2 * padded_length_);
    std::copy_n(chirp.begin(), 2 * outputs_, taps.begin());
    for (std::size_t j = 1; j < inputs_; ++j) {
      std::copy_n(&chirp[2 * j], 2, &taps[2 * (padded_length_ - j)]);
    }
    Table<T> scratch(filter_->scratch_size(1));
    Table<T> spectrum(filter_->spectrum_size());
    Worker<T> worker = {.scratch = scratch.data()};
    const T* input = taps.data();
    T* output = spectrum.data();
    filter_->make_spectra({&input, &output, 1}, worker);
    return spectrum;
  }

  const Kernels<T>& kernels_;
  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t padded_length_;
  std::unique_ptr<CyclicFilter<T>> filter_;
  ByDirection<Table<T>> chirps_;
  ByDirection<Table<T>> spectra_;
};

}  // namespace

template <class T>
std::unique_ptr<RowFFT<T>> make_complex_fft(const Kernels<T>& kernels, std::size_t length,
                                            std::size_t rows, Unused half) {
  if (const Rectangle<T>* rectangle = kernels.find_rectangle(length)) {
    return std::make_unique<RectangleFFT<T>>(kernels, *rectangle);
  }
  Planner planner(kernels);
  if (planner.needs_chirp(length)) {
    const std::size_t inputs = half == Unused::input ? length / 2 + 1 : length;
    const std::size_t outputs = half == Unused::output ? length / 2 + 1 : length;
    return std::make_unique<ChirpFFT<T>>(kernels, planner, length, inputs, outputs,
                                         planner.padded_split(inputs + outputs - 1, rows));
  }
  const Split direct = planner.split(length, rows);
  if (direct.by_lanes()) {
    return std::make_unique<LaneFFT<T>>(kernels, planner, direct);
  }
  return std::make_unique<GridFFT<T>>(kernels, planner, direct);
}

template std::unique_ptr<RowFFT<float>> make_complex_fft(const Kernels<float>&, std::size_t,
                                                         std::size_t, Unused);
template std::unique_ptr<RowFFT<double>> make_complex_fft(const Kernels<double>&, std::size_t,
                                                          std::size_t, Unused);

}  // namespace planum::fft::cpu
