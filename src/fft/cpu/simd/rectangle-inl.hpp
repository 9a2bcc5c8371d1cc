// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_RECTANGLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_RECTANGLE_INL
#undef PLANUM_FFT_CPU_RECTANGLE_INL
#else
#define PLANUM_FFT_CPU_RECTANGLE_INL
#endif

#include <array>
#include <cstddef>

#include "fft/cpu/simd/butterfly-inl.hpp"

// Short rows of height * width points, which hardly leave the registers: butterflies down the
// columns, twiddles, a transpose, and butterflies again. Several rows fill the vectors, side by
// side and, if they are wider than high, one above the other.

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

/// Where the lanes of an element lie in the rows: in runs of `run` points, each in a row of its
/// own. A run is at least half a vector of interleaved parts.
template <class T, std::size_t run, class Pointer>
struct Runs {
  static constexpr std::size_t per_vector = lanes<T> / 2;
  static constexpr bool are_halves = run < per_vector;

  std::array<Pointer, lanes<T> / run> rows;

  PLANUM_INLINE Pointer at(std::size_t lane, std::size_t point) const {
    return rows[lane / run] + 2 * (point + lane % run);
  }
};

template <class T, std::size_t width, bool inverse>
struct RectangleInput : Runs<T, width, const T*> {
  PLANUM_INLINE Vector<T> load_from(std::size_t lane, std::size_t point) const {
    if constexpr (RectangleInput::are_halves) {
      return load_halves(this->at(lane, point), this->at(lane + width, point));
    } else {
      return in_register(hn::LoadU(Tag<T>(), this->at(lane, point)));
    }
  }

  PLANUM_INLINE Element<T> operator()(std::size_t line) const {
    const Vector<T> low = load_from(0, width * line);
    const Vector<T> high = load_from(lanes<T> / 2, width * line);
    return exchanged_if<inverse>(Element<T>{shuffle<pattern::unzip<0>, T>(low, high),
                                            shuffle<pattern::unzip<1>, T>(low, high)});
  }
};

template <class T, std::size_t run, std::size_t height, bool inverse>
struct RectangleOutput : Runs<T, run, T*> {
  PLANUM_INLINE void store_from(std::size_t lane, std::size_t point, Vector<T> parts) const {
    if constexpr (RectangleOutput::are_halves) {
      store_halves<T>(parts, this->at(lane, point), this->at(lane + run, point));
    } else {
      hn::StoreU(parts, Tag<T>(), this->at(lane, point));
    }
  }

  PLANUM_INLINE void operator()(std::size_t line, Element<T> result) const {
    const Element<T> value = exchanged_if<inverse>(result);
    store_from(0, height * line, shuffle<pattern::zip<0>, T>(value.re, value.im));
    store_from(lanes<T> / 2, height * line, shuffle<pattern::zip<1>, T>(value.re, value.im));
  }
};

/// Takes the first butterflies' results, and serves them to the second.
template <class T>
struct RectangleLines {
  Element<T>* lines;
  const T* twiddles;
  PLANUM_INLINE void operator()(std::size_t k, Element<T> value) const {
    lines[k] = k == 0 ? value : multiply(value, load(twiddles + k * element_size<T>));
  }
  PLANUM_INLINE Element<T> operator()(std::size_t j) const { return lines[j]; }
};

template <class T, std::size_t side, std::size_t part>
PLANUM_INLINE Element<T> zip_lines(Element<T> a, Element<T> b) {
  constexpr auto zip = pattern::zip_groups<part, side, 1>;
  return {shuffle<zip, T>(a.re, b.re), shuffle<zip, T>(a.im, b.im)};
}

/// Transposes each square of `side` lines by `side` lanes.
template <class T, std::size_t side>
PLANUM_INLINE void transpose_lines(Element<T>* lines) {
  PLANUM_UNROLL
  for (std::size_t round = 1; round < side; round *= 2) {
    Registers<side, T> before;
    PLANUM_UNROLL
    for (std::size_t line = 0; line < side; ++line) {
      before[line] = lines[line];
    }
    PLANUM_UNROLL
    for (std::size_t line = 0; line < side / 2; ++line) {
      lines[2 * line] = zip_lines<T, side, 0>(before[line], before[line + side / 2]);
      lines[2 * line + 1] = zip_lines<T, side, 1>(before[line], before[line + side / 2]);
    }
  }
}

template <class T, std::size_t height, std::size_t width, bool inverse>
void transform_rectangles(const T* const* inputs, T* const* outputs, std::size_t count,
                          const T* twiddles, Lookahead& ahead) {
  constexpr std::size_t run = HWY_MIN(height, width);
  constexpr std::size_t stacked = width / run;
  constexpr std::size_t together = lanes<T> / run;
  for (std::size_t first = 0; first < count; first += together) {
    // Spare lanes repeat the last row, and so store what it stores.
    const auto row = [&](std::size_t index) { return HWY_MIN(first + index, count - 1); };
    Registers<stacked * height, T> lines;
    PLANUM_UNROLL
    for (std::size_t level = 0; level < stacked; ++level) {
      fetch(ahead, height / 2);
      RectangleInput<T, width, inverse> input;
      PLANUM_UNROLL
      for (std::size_t across = 0; across < input.rows.size(); ++across) {
        input.rows[across] = inputs[row(across * stacked + level)];
      }
      transform<height, T>(input, RectangleLines<T>{&lines[level * height], hidden(twiddles)});
    }
    PLANUM_UNROLL
    for (std::size_t top = 0; top < lines.size(); top += width) {
      fetch(ahead, width / 2);
      RectangleOutput<T, run, height, inverse> output;
      PLANUM_UNROLL
      for (std::size_t index = 0; index < together; ++index) {
        output.rows[index] = outputs[row(index)] + 2 * top;
      }
      transpose_lines<T, width>(&lines[top]);
      transform<width, T>(RectangleLines<T>{&lines[top], nullptr}, output);
    }
  }
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
