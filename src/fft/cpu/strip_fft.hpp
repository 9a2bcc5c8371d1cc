#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fft/cpu/kernels.hpp"

namespace planum::fft::cpu {

/// Transforms each lane of a strip, in place. The forward transform takes samples in their natural
/// order and leaves term k at element `place(k)`; the inverse goes the other way.
template <class T>
class StripFFT {
 public:
  StripFFT(const Kernels<T>& kernels, const std::vector<std::size_t>& radices);
  StripFFT(const StripFFT&) = delete;
  StripFFT& operator=(const StripFFT&) = delete;
  ~StripFFT() = default;

  std::size_t length() const { return terms_.size(); }
  std::size_t pass_count() const { return radices_.size(); }
  std::size_t term_at(std::size_t place) const { return terms_[place]; }
  std::size_t place(std::size_t term) const { return places_[term]; }
  /// The place of term -k. Using it for term k reverses the direction of a transform.
  std::size_t opposite_place(std::size_t term) const {
    return places_[term == 0 ? 0 : length() - term];
  }
  std::size_t own_bytes() const;
  std::string describe() const;

  void forward(T* strip, Lookahead& ahead) const { forward(begin(), end(), strip, ahead); }
  void inverse(T* strip, Lookahead& ahead) const { inverse(begin(), end(), strip, ahead); }

  /// The forward transform of V columns of interleaved rows that lie `pitch` scalars apart.
  void load(const T* rows, std::size_t pitch, T* strip, Lookahead& ahead) const {
    begin()->kernels.load(begin()->pass, rows, pitch, strip, ahead);
    forward(begin() + 1, end(), strip, ahead);
  }

  /// Whether `pass_through` serves this length.
  bool passes_through() const { return pass_count() > 1 && steps_.back().kernels.put != nullptr; }

  /// As `load`, but the last pass writes `factor` times element i to `output + targets[i]`.
  void pass_through(const T* rows, std::size_t pitch, T* strip, const std::ptrdiff_t* targets,
                    T factor, T* output) const {
    Lookahead none;
    begin()->kernels.load(begin()->pass, rows, pitch, strip, none);
    for (const Step* step = begin() + 1; step != end(); ++step) {
      if (step->pass.span == 1) {
        step->kernels.put(step->pass, strip + step->offset, targets + step->row_offset / 2, factor,
                          output);
      } else {
        step->kernels.forward(step->pass, strip + step->offset, none);
      }
    }
  }

  /// The inverse transform, into such columns.
  void store(T* strip, T* rows, std::size_t pitch, Lookahead& ahead) const {
    inverse(begin() + 1, end(), strip, ahead);
    begin()->kernels.store(begin()->pass, strip, rows, pitch, ahead);
  }

  /// Forward transform, product and inverse. The spectrum is a row if the lanes are `alike`.
  void filter(T* strip, const T* spectrum, bool alike, Lookahead& ahead) const {
    const Step* first_piece = begin() + outer_count_;
    const std::size_t steps_per_piece = radices_.size() - outer_count_;
    forward(begin(), first_piece, strip, ahead);
    for (const Step* piece = first_piece; piece != end(); piece += steps_per_piece) {
      const Step* last = piece + steps_per_piece - 1;
      forward(piece, last, strip, ahead);
      if (alike) {
        last->kernels.filter_alike(last->pass, strip + last->offset, spectrum + last->row_offset,
                                   ahead);
      } else {
        last->kernels.filter(last->pass, strip + last->offset, spectrum + last->offset, ahead);
      }
      inverse(piece, last, strip, ahead);
    }
    inverse(begin(), first_piece, strip, ahead);
  }

 private:
  /// A pass over the strip or over a piece of it.
  struct Step {
    RadixPass<T> pass;
    RadixKernels<T> kernels;
    /// Where the piece starts, in scalars of a strip and of a row.
    std::size_t offset = 0;
    std::size_t row_offset = 0;
  };

  const Step* begin() const { return steps_.data(); }
  const Step* end() const { return steps_.data() + steps_.size(); }

  static void forward(const Step* first, const Step* end, T* strip, Lookahead& ahead) {
    for (const Step* step = first; step != end; ++step) {
      step->kernels.forward(step->pass, strip + step->offset, ahead);
    }
  }

  static void inverse(const Step* first, const Step* end, T* strip, Lookahead& ahead) {
    for (const Step* step = end; step != first;) {
      --step;
      step->kernels.inverse(step->pass, strip + step->offset, ahead);
    }
  }

  void order_by_pieces(std::size_t lanes);

  std::vector<std::size_t> radices_;
  /// The steps that come before those of the first piece.
  std::size_t outer_count_ = 0;
  std::vector<Step> steps_;
  /// What the passes point into.
  std::vector<T> factors_;
  std::vector<std::size_t> terms_;
  std::vector<std::size_t> places_;
};

}  // namespace planum::fft::cpu
