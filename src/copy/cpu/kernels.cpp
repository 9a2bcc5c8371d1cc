#include "copy/cpu/kernels.hpp"

#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "copy/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// The order matters: foreach_target.h includes this file again for each instruction set.
#include <hwy/highway.h>

#include "copy/cpu/simd/channels-inl.hpp"
#include "copy/cpu/simd/gather-inl.hpp"
#include "copy/cpu/simd/transpose-inl.hpp"
#include "copy/cpu/simd/write-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace planum::copying::cpu::HWY_NAMESPACE {

MoveTile find_move(TileMethod method, std::int64_t item) {
  // By the logarithm of the word.
  static constexpr std::array<MoveTile, 5> transposes = {transpose<1>, transpose<2>, transpose<4>,
                                                         transpose<8>, transpose<16>};
  static constexpr std::array<MoveTile, 4> interleaves = {
      interleave<std::uint8_t>, interleave<std::uint16_t>, interleave<std::uint32_t>,
      interleave<std::uint64_t>};
  static constexpr std::array<MoveTile, 4> deinterleaves = {
      deinterleave<std::uint8_t>, deinterleave<std::uint16_t>, deinterleave<std::uint32_t>,
      deinterleave<std::uint64_t>};
  static constexpr std::array<MoveTile, 5> short_items = {transpose_spaced<1>, transpose_spaced<2>,
                                                          transpose_triples, transpose_as_words<8>,
                                                          transpose_as_words<16>};
  const auto log = std::bit_width(static_cast<std::uint64_t>(item - 1));
  switch (method) {
    case TileMethod::transpose_words:
      return transposes.at(log);
    case TileMethod::transpose_items:
      return item <= 2 || (item < block_bytes && !is_word(item)) ? short_items.at(log) : gather;
    case TileMethod::interleave:
      return interleaves.at(log);
    case TileMethod::deinterleave:
      return deinterleaves.at(log);
    case TileMethod::shuffle:
      return shuffle;
    default:
      return gather;
  }
}

const Kernels* copy_kernels() {
  static constexpr Kernels kernels = {.find_move = find_move,
                                      .write = write<false>,
                                      .write_streaming = write<true>,
                                      .stream_items = stream_items,
                                      .finish_streaming = finish_streaming};
  return &kernels;
}

}  // namespace planum::copying::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planum::copying::cpu {

HWY_EXPORT(copy_kernels);

const Kernels& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(copy_kernels)();
}

}  // namespace planum::copying::cpu
#endif
