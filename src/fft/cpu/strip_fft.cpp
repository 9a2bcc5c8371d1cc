#include "fft/cpu/strip_fft.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "fft/cpu/roots.hpp"
#include "fft/cpu/table.hpp"

namespace planum::fft::cpu {

// Before a pass, block b holds what is needed for the terms k with k % blocks == terms_[b]. The
// pass splits it into `radix` blocks, one for each value of k's next digit.
template <class T>
StripFFT<T>::StripFFT(const Kernels<T>& kernels, const std::vector<std::size_t>& radices)
    : radices_(radices), terms_{0} {
  const std::size_t length =
      std::accumulate(radices.begin(), radices.end(), std::size_t{1}, std::multiplies<>());
  const UnitRoots roots(length);
  // The passes have length - 1 twiddles in all, so the factors never move.
  factors_.reserve(2 * std::accumulate(radices.begin(), radices.end(), length));
  const auto append_root = [&](std::size_t k) {
    const Complex<double> root = roots(k);
    factors_.push_back(static_cast<T>(root.re));
    factors_.push_back(static_cast<T>(root.im));
  };
  for (const std::size_t radix : radices) {
    const std::size_t blocks = terms_.size();
    RadixPass<T> pass = {.radix = radix, .blocks = blocks, .span = length / blocks / radix};
    pass.roots = factors_.data() + factors_.size();
    for (std::size_t k = 0; k < radix; ++k) {
      append_root(length / radix * k);
    }
    pass.twiddles = factors_.data() + factors_.size();
    std::vector<std::size_t> finer_terms;
    finer_terms.reserve(blocks * radix);
    for (const std::size_t term : terms_) {
      finer_terms.push_back(term);
      for (std::size_t digit = 1; digit < radix; ++digit) {
        finer_terms.push_back(term + digit * blocks);
        append_root(term * digit * pass.span);
      }
    }
    terms_ = std::move(finer_terms);
    const bool unrolled = radix <= max_unrolled_radix && kernels.unrolled[radix].forward != nullptr;
    steps_.push_back({pass, unrolled ? kernels.unrolled[radix] : kernels.odd});
  }
  places_.resize(length);
  for (std::size_t place = 0; place < length; ++place) {
    places_[terms_[place]] = place;
  }
  order_by_pieces(kernels.lanes);
}

/// The first passes cut a long strip into pieces that fit the L1 cache. Each piece then goes
/// through all the other passes before the next one starts.
template <class T>
void StripFFT<T>::order_by_pieces(std::size_t lanes) {
  constexpr std::size_t max_piece_bytes = 24 << 10;
  std::size_t piece_length = length();
  while (2 * lanes * sizeof(T) * piece_length > max_piece_bytes &&
         outer_count_ + 1 < steps_.size()) {
    piece_length /= radices_[outer_count_++];
  }
  const std::size_t pieces = length() / piece_length;
  const std::vector<Step> inner(begin() + outer_count_, end());
  steps_.resize(outer_count_);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    for (Step step : inner) {
      step.pass.blocks /= pieces;
      step.pass.twiddles += piece * step.pass.blocks * 2 * (step.pass.radix - 1);
      step.pass.first_is_twiddled = piece != 0;
      step.row_offset = 2 * piece_length * piece;
      step.offset = lanes * step.row_offset;
      steps_.push_back(step);
    }
  }
}

template <class T>
std::size_t StripFFT<T>::own_bytes() const {
  return bytes_of(steps_, factors_, terms_, places_);
}

template <class T>
std::string StripFFT<T>::describe() const {
  std::string text;
  for (const std::size_t radix : radices_) {
    text += text.empty() ? "" : "*";
    text += std::to_string(radix);
  }
  return text;
}

template class StripFFT<float>;
template class StripFFT<double>;

}  // namespace planum::fft::cpu
