// Compiled once for each instruction set, so the guard toggles.
#if defined(PLANUM_FFT_CPU_ELEMENT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PLANUM_FFT_CPU_ELEMENT_INL
#undef PLANUM_FFT_CPU_ELEMENT_INL
#else
#define PLANUM_FFT_CPU_ELEMENT_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <utility>

#include "fft/cpu/kernels.hpp"

// A butterfly must be inlined and unrolled whole, or its values end up in memory. A sanitizer puts
// them there anyway, and would take many minutes to instrument every copy.
#ifdef __SANITIZE_ADDRESS__
#define PLANUM_INLINE inline
#define PLANUM_INLINE_LAMBDA HWY_ATTR
#define PLANUM_UNROLL
#else
#define PLANUM_INLINE HWY_INLINE
#define PLANUM_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))
#define PLANUM_UNROLL _Pragma("GCC unroll 16")
#endif

HWY_BEFORE_NAMESPACE();
namespace planum::fft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Emulated vectors cannot be shuffled, and gain nothing over one lane.
template <class T>
using Tag = hn::CappedTag<T, HWY_TARGET == HWY_EMU128 ? 1 : cache_line / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
/// Scalars in an element.
template <class T>
constexpr std::size_t element_size = 2 * lanes<T>;

template <class T>
struct Element {
  Vector<T> re;
  Vector<T> im;
};

template <class T>
PLANUM_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
PLANUM_INLINE Element<T> splat_complex(const T* value) {
  return {splat(value[0]), splat(value[1])};
}

/// Keeps the compiler from loading a value again for each use; the passes are short of load slots.
template <class V>
PLANUM_INLINE V in_register(V vector) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// Hides a value from the optimiser, which would otherwise keep all its multiples on the stack.
template <class Value>
PLANUM_INLINE Value hidden(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

template <class T>
PLANUM_INLINE Element<T> load(const T* from) {
  return {in_register(hn::Load(Tag<T>(), from)), in_register(hn::Load(Tag<T>(), from + lanes<T>))};
}

/// Term `index` of a spectrum: a strip, or a row if all lanes are `alike`.
template <bool alike, class T>
PLANUM_INLINE Element<T> load_term(const T* spectrum, std::size_t index) {
  if constexpr (alike) {
    return splat_complex(spectrum + 2 * index);
  } else {
    return load(spectrum + index * element_size<T>);
  }
}

template <class T>
PLANUM_INLINE void store(Element<T> value, T* to) {
  hn::Store(value.re, Tag<T>(), to);
  hn::Store(value.im, Tag<T>(), to + lanes<T>);
}

template <class T>
PLANUM_INLINE Element<T> add(Element<T> a, Element<T> b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

template <class T>
PLANUM_INLINE Element<T> subtract(Element<T> a, Element<T> b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

/// a + i b
template <class T>
PLANUM_INLINE Element<T> add_i(Element<T> a, Element<T> b) {
  return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
}

/// a - i b
template <class T>
PLANUM_INLINE Element<T> subtract_i(Element<T> a, Element<T> b) {
  return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
}

template <class T>
PLANUM_INLINE Element<T> scaled(Element<T> a, Vector<T> factor) {
  return {hn::Mul(a.re, factor), hn::Mul(a.im, factor)};
}

/// sum + a * factor
template <class T>
PLANUM_INLINE Element<T> add_scaled(Element<T> sum, Element<T> a, Vector<T> factor) {
  return {hn::MulAdd(a.re, factor, sum.re), hn::MulAdd(a.im, factor, sum.im)};
}

template <class T>
PLANUM_INLINE Element<T> multiply(Element<T> a, Element<T> b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::MulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}

/// a * conj(b)
template <class T>
PLANUM_INLINE Element<T> multiply_conjugate(Element<T> a, Element<T> b) {
  return {hn::MulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
          hn::NegMulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}

/// Exchanging the parts before and after a forward transform gives the inverse transform.
template <bool exchange, class T>
PLANUM_INLINE Element<T> exchanged_if(Element<T> a) {
  if constexpr (exchange) {
    return {a.im, a.re};
  } else {
    return a;
  }
}

template <auto source, class V, std::size_t... lane>
PLANUM_INLINE V shuffle_lanes(V a, V b, std::index_sequence<lane...> /*lanes*/) {
  if constexpr (sizeof...(lane) == 1) {
    return source(0, 1) == 0 ? a : b;
  } else {
    return V{__builtin_shufflevector(a.raw, b.raw, source(lane, sizeof...(lane))...)};
  }
}

/// Lane i of the result is lane `source(i, V)` of a followed by b. Highway 1.0 has no
/// permutation of two vectors; the compiler finds the best instructions for a constant one.
template <auto source, class T>
PLANUM_INLINE Vector<T> shuffle(Vector<T> a, Vector<T> b) {
  return shuffle_lanes<source>(a, b, std::make_index_sequence<lanes<T>>());
}

/// Lane patterns for `shuffle`.
namespace pattern {

template <std::size_t parity>
constexpr std::size_t unzip(std::size_t lane, std::size_t /*count*/) {
  return 2 * lane + parity;
}

template <std::size_t part>
constexpr std::size_t zip(std::size_t lane, std::size_t count) {
  const std::size_t index = part * count + lane;
  return index / 2 + index % 2 * count;
}

/// Zips two vectors within each group of `group` lanes, in runs of `run` lanes.
template <std::size_t part, std::size_t group, std::size_t run>
constexpr std::size_t zip_groups(std::size_t lane, std::size_t count) {
  const std::size_t index = (part * group + lane % group) / run;
  return lane / group * group + index / 2 * run + lane % run + index % 2 * count;
}

template <std::size_t parity>
constexpr std::size_t unzip_reversed(std::size_t lane, std::size_t count) {
  return unzip<parity>(count - 1 - lane, count);
}

template <std::size_t part>
constexpr std::size_t zip_reversed(std::size_t lane, std::size_t count) {
  const std::size_t index = part * count + lane;
  return count - 1 - index / 2 + index % 2 * count;
}

/// A pattern within each half of the vectors.
template <auto source>
constexpr std::size_t in_halves(std::size_t lane, std::size_t count) {
  const std::size_t half = count / 2;
  const std::size_t own = source(lane % half, half);
  return own / half * count + lane / half * half + own % half;
}

/// One half of the first vector, and then the same of the second.
template <std::size_t part>
constexpr std::size_t halves(std::size_t lane, std::size_t count) {
  return lane / (count / 2) * count + part * (count / 2) + lane % (count / 2);
}

}  // namespace pattern

template <class T>
PLANUM_INLINE Vector<T> load_halves(const T* lower, [[maybe_unused]] const T* upper) {
  if constexpr (lanes<T> == 1) {
    return hn::LoadU(Tag<T>(), lower);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<Tag<T>> half;
    return hn::Combine(Tag<T>(), hn::LoadU(half, upper), hn::LoadU(half, lower));
#endif
  }
}

template <class T>
PLANUM_INLINE void store_halves(Vector<T> value, T* lower, [[maybe_unused]] T* upper) {
  if constexpr (lanes<T> == 1) {
    hn::StoreU(value, Tag<T>(), lower);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<Tag<T>> half;
    hn::StoreU(hn::LowerHalf(half, value), half, lower);
    hn::StoreU(hn::UpperHalf(half, value), half, upper);
#endif
  }
}

/// With AVX2, single lanes cross between the halves of a vector slowly, and whole halves quickly.
template <class T>
constexpr bool moves_halves = sizeof(Vector<T>) == 32;

/// A vector's worth of complex numbers, perhaps from the last to the first.
template <bool reverses = false, class T>
PLANUM_INLINE Element<T> load_interleaved(const T* row) {
  constexpr auto real = reverses ? pattern::unzip_reversed<0> : pattern::unzip<0>;
  constexpr auto imaginary = reverses ? pattern::unzip_reversed<1> : pattern::unzip<1>;
  if constexpr (moves_halves<T>) {
    const T* lower = reverses ? row + lanes<T> : row;
    const T* upper = reverses ? row : row + lanes<T>;
    const Vector<T> early = in_register(load_halves(lower, upper));
    const Vector<T> late = in_register(load_halves(lower + lanes<T> / 2, upper + lanes<T> / 2));
    return {shuffle<pattern::in_halves<real>, T>(early, late),
            shuffle<pattern::in_halves<imaginary>, T>(early, late)};
  } else {
    const Vector<T> low = in_register(hn::LoadU(Tag<T>(), row));
    const Vector<T> high = in_register(hn::LoadU(Tag<T>(), row + lanes<T>));
    return {shuffle<real, T>(low, high), shuffle<imaginary, T>(low, high)};
  }
}

template <bool reverses = false, class T>
PLANUM_INLINE void store_interleaved(Element<T> value, T* row) {
  constexpr auto first = reverses ? pattern::zip_reversed<0> : pattern::zip<0>;
  constexpr auto second = reverses ? pattern::zip_reversed<1> : pattern::zip<1>;
  if constexpr (moves_halves<T>) {
    const Vector<T> early = in_register(shuffle<pattern::in_halves<first>, T>(value.re, value.im));
    const Vector<T> late = in_register(shuffle<pattern::in_halves<second>, T>(value.re, value.im));
    hn::StoreU(shuffle<pattern::halves<reverses ? 1 : 0>, T>(early, late), Tag<T>(), row);
    hn::StoreU(shuffle<pattern::halves<reverses ? 0 : 1>, T>(early, late), Tag<T>(),
               row + lanes<T>);
  } else {
    hn::StoreU(shuffle<first, T>(value.re, value.im), Tag<T>(), row);
    hn::StoreU(shuffle<second, T>(value.re, value.im), Tag<T>(), row + lanes<T>);
  }
}

/// Fetches the share of `ahead` that goes with `elements` elements of work, into the L2 cache.
PLANUM_INLINE void fetch(Lookahead& ahead, std::size_t elements) {
  if (ahead.fetched >= ahead.bytes) {
    return;
  }
  const std::size_t end = HWY_MIN(ahead.fetched + elements * ahead.pace, ahead.bytes);
  std::size_t offset = ahead.fetched;
  for (; offset < end; offset += ahead.step) {
    __builtin_prefetch(ahead.input + offset, 0, 2);
    __builtin_prefetch(ahead.output + offset, 0, 2);
  }
  ahead.fetched = offset;
}

}  // namespace planum::fft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
