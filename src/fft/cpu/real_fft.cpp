#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "fft/cpu/planner.hpp"
#include "fft/cpu/roots.hpp"
#include "fft/cpu/row_fft.hpp"
#include "fft/cpu/strip_fft.hpp"
#include "fft/cpu/table.hpp"

namespace planum::fft::cpu {
namespace {

/// (1 - i exp(-2 pi i k / length)) / 2, or its conjugate for the inverse.
template <class T>
std::vector<T> untangling_weights(std::size_t length, bool to_real) {
  std::vector<T> weights;
  const UnitRoots roots(length);
  for (std::size_t k = 0; 4 * k <= length; ++k) {
    const Complex<double> root = roots(k);
    weights.push_back(static_cast<T>((1 + root.im) / 2));
    weights.push_back(static_cast<T>((to_real ? root.re : -root.re) / 2));
  }
  return weights;
}

/// An even length: the row is read as a complex row of half the length, whose transform holds
/// those of the even and the odd samples.
template <class T>
class PackedRealFFT final : public RowFFT<T> {
 public:
  PackedRealFFT(const Kernels<T>& kernels, std::size_t length, std::size_t rows, bool to_real)
      : kernels_(kernels),
        half_(length / 2),
        to_real_(to_real),
        fft_(make_complex_fft(kernels, half_, rows)),
        weights_(untangling_weights<T>(length, to_real)) {}

  std::size_t bundle_size() const override { return fft_->bundle_size(); }
  std::size_t scratch_size(int threads) const override { return fft_->scratch_size(threads); }
  double cycles() const override {
    return fft_->cycles() + 7 * static_cast<double>(half_) / static_cast<double>(kernels_.lanes);
  }
  std::size_t own_bytes() const override { return fft_->own_bytes() + bytes_of(weights_); }
  std::string describe() const override { return "reals in pairs, " + fft_->describe(); }

  void run(const Bundle<T>& rows, bool /*inverse*/, Worker<T>& worker) const override {
    if (to_real_) {
      for (std::size_t row = 0; row < rows.count; ++row) {
        tangle(rows.inputs[row], rows.outputs[row]);
      }
      fft_->run({rows.outputs, rows.outputs, rows.count}, true, worker);
    } else {
      fft_->run(rows, false, worker);
      for (std::size_t row = 0; row < rows.count; ++row) {
        untangle(rows.outputs[row]);
      }
    }
  }

 private:
  void untangle(T* terms) const {
    kernels_.untangle_row(terms, weights_.data(), 1, half_, terms);
    terms[2 * half_] = terms[0] - terms[1];
    terms[2 * half_ + 1] = 0;
    terms[0] += terms[1];
    terms[1] = 0;
  }

  void tangle(const T* terms, T* packed) const {
    const T first = terms[0];
    const T last = terms[2 * half_];
    kernels_.untangle_row(terms, weights_.data(), 2, half_, packed);
    packed[0] = first + last;
    packed[1] = first - last;
  }

  const Kernels<T>& kernels_;
  std::size_t half_;
  bool to_real_;
  std::unique_ptr<RowFFT<T>> fft_;
  std::vector<T> weights_;
};

/// The same with a row in each lane, where terms are untangled without a shuffle.
template <class T>
class LaneRealFFT final : public RowFFT<T> {
 public:
  LaneRealFFT(const Kernels<T>& kernels, Planner& planner, const Split& half, bool to_real)
      : kernels_(kernels),
        cycles_(half.cycles),
        to_real_(to_real),
        fft_(kernels, planner.radices(half.width)),
        pace_(pace_for(kernels, fft_.pass_count() + 2)),
        weights_(untangling_weights<T>(2 * half.width, to_real)) {
    const auto add = [&](std::vector<std::size_t>& places, std::size_t element) {
      places.push_back(2 * element * kernels.lanes);
      places.push_back((2 * element + 1) * kernels.lanes);
    };
    for (std::size_t k = 0; k < half.width; ++k) {
      add(terms_, to_real ? k : fft_.place(k));
      if (to_real) {
        add(samples_, fft_.opposite_place(k));
      }
    }
    add(terms_, half.width);
  }

  std::size_t bundle_size() const override { return kernels_.lanes; }
  std::size_t scratch_size(int /*threads*/) const override {
    return spaced<T>(kernels_.lanes * terms_.size());
  }
  double cycles() const override { return cycles_; }
  std::size_t own_bytes() const override {
    return fft_.own_bytes() + bytes_of(weights_, terms_, samples_);
  }
  std::string describe() const override {
    return fmt::format("reals in pairs, {}, a row in each of {} lanes", fft_.describe(),
                       kernels_.lanes);
  }

  void run(const Bundle<T>& rows, bool /*inverse*/, Worker<T>& worker) const override {
    T* strip = worker.scratch;
    worker.ahead.pace = pace_;
    kernels_.take_rows(fill_lanes(rows.inputs, rows.count).data(),
                       to_real_ ? terms_.size() : 2 * fft_.length(), strip,
                       static_cast<std::ptrdiff_t>(kernels_.lanes), worker.ahead);
    if (to_real_) {
      kernels_.untangle_strip[1](strip, terms_.data(), weights_.data(), fft_.length());
      fft_.forward(strip, worker.ahead);
    } else {
      fft_.forward(strip, worker.ahead);
      kernels_.untangle_strip[0](strip, terms_.data(), weights_.data(), fft_.length());
    }
    const std::vector<std::size_t>& results = to_real_ ? samples_ : terms_;
    kernels_.put_rows_reordered(strip, results.data(), results.size(),
                                fill_lanes(rows.outputs, rows.count).data(), worker.ahead);
  }

 private:
  const Kernels<T>& kernels_;
  double cycles_;
  bool to_real_;
  StripFFT<T> fft_;
  std::size_t pace_;
  std::vector<T> weights_;
  /// Where the strip holds each scalar of the half spectrum, and of the real result.
  std::vector<std::size_t> terms_;
  std::vector<std::size_t> samples_;
};

/// An odd length, by a complex transform of the same length.
template <class T>
class OddRealFFT final : public RowFFT<T> {
 public:
  OddRealFFT(const Kernels<T>& kernels, std::size_t length, std::size_t rows, bool to_real)
      : length_(length),
        to_real_(to_real),
        fft_(make_complex_fft(kernels, length, rows, to_real ? Unused::input : Unused::output)) {}

  std::size_t bundle_size() const override { return fft_->bundle_size(); }
  std::size_t scratch_size(int threads) const override {
    return fft_->scratch_size(threads) + bundle_size() * spaced<T>(2 * length_);
  }
  double cycles() const override { return fft_->cycles(); }
  std::size_t own_bytes() const override { return fft_->own_bytes(); }
  std::string describe() const override { return "reals as complex, " + fft_->describe(); }

  void run(const Bundle<T>& rows, bool /*inverse*/, Worker<T>& worker) const override {
    T* first_full = worker.scratch + fft_->scratch_size(worker.threads);
    std::array<T*, max_lanes> full{};
    for (std::size_t row = 0; row < rows.count; ++row) {
      full[row] = first_full + row * spaced<T>(2 * length_);
      widen(rows.inputs[row], full[row]);
    }
    fft_->run({full.data(), full.data(), rows.count}, to_real_, worker);
    for (std::size_t row = 0; row < rows.count; ++row) {
      narrow(full[row], rows.outputs[row]);
    }
  }

 private:
  /// The real part of the inverse is the same if terms k are doubled and terms -k left out.
  void widen(const T* input, T* full) const {
    if (to_real_) {
      std::transform(input + 2, input + length_ + 1, full + 2, [](T part) { return 2 * part; });
      std::fill(full + length_ + 1, full + 2 * length_, T{0});
      full[0] = input[0];
      full[1] = 0;
      return;
    }
    for (std::size_t j = 0; j < length_; ++j) {
      full[2 * j] = input[j];
      full[2 * j + 1] = 0;
    }
  }

  void narrow(const T* full, T* output) const {
    if (!to_real_) {
      std::copy_n(full, length_ + 1, output);
      output[1] = 0;
      return;
    }
    for (std::size_t j = 0; j < length_; ++j) {
      output[j] = full[2 * j];
    }
  }

  std::size_t length_;
  bool to_real_;
  std::unique_ptr<RowFFT<T>> fft_;
};

}  // namespace

template <class T>
std::unique_ptr<RowFFT<T>> make_real_fft(const Kernels<T>& kernels, std::size_t length,
                                         std::size_t rows, bool to_real) {
  if (length % 2 == 1) {
    return std::make_unique<OddRealFFT<T>>(kernels, length, rows, to_real);
  }
  Planner planner(kernels);
  const Split half = planner.split(length / 2, rows);
  // A row is untangled from both ends, by whole vectors if it has two.
  const bool has_rectangle =
      kernels.find_rectangle(length / 2) != nullptr && length / 2 >= 2 * kernels.lanes;
  if (half.by_lanes() && !has_rectangle && !planner.needs_chirp(length / 2)) {
    return std::make_unique<LaneRealFFT<T>>(kernels, planner, half, to_real);
  }
  return std::make_unique<PackedRealFFT<T>>(kernels, length, rows, to_real);
}

template std::unique_ptr<RowFFT<float>> make_real_fft(const Kernels<float>&, std::size_t,
                                                      std::size_t, bool);
template std::unique_ptr<RowFFT<double>> make_real_fft(const Kernels<double>&, std::size_t,
                                                       std::size_t, bool);

}  // namespace planum::fft::cpu
