#include "copy/cpu/tiled_copy.hpp"

#include <string_view>
#include <utility>

#include "copy/cpu/tile_grid.hpp"
#include "core/numbers.hpp"
#include "core/threads.hpp"

namespace planum::copying::cpu {
namespace {

/// A worker's share of the workspace.
struct Scratch {
  std::byte* taken;
  std::byte* converted;
  std::int64_t* row_offsets;
  std::int64_t* column_offsets;
  std::int64_t* out_offsets;
  Span* spans;
  Piece* pieces;
  std::int64_t bytes;
  /// What the tables were last listed for.
  std::int64_t listed_row = -1;
  std::int64_t listed_pitch = -1;
};

std::string_view name_of(TileMethod method) {
  switch (method) {
    case TileMethod::transpose_words:
      return "transposed in registers";
    case TileMethod::transpose_items:
      return "transposed";
    case TileMethod::interleave:
      return "interleaved";
    case TileMethod::deinterleave:
      return "deinterleaved";
    case TileMethod::shuffle:
      return "shuffled";
    default:
      return "gathered";
  }
}

/// Lines that lie a multiple of this apart share a set of the first-level cache.
constexpr std::int64_t cache_way = 4096;

/// Shorter items share too many of their cache lines to be streamed one by one.
constexpr std::int64_t shortest_streamed_item = 2 * cache_line;

/// Streaming needs stretches of the output that hold whole cache lines.
bool can_stream(const Job& job, const TilePlan& plan) {
  const std::int64_t columns = plan.joins_columns ? plan.columns[0].extent : 1;
  return job.streams && plan.rows[0].out == job.out_item &&
         plan.tile_rows * columns * job.out_item >= 2 * cache_line;
}

/// Whether tiles go straight to the output, without a buffer.
bool moves_directly(const Job& job, const TilePlan& plan) {
  if (job.converts) {
    return false;
  }
  if (can_stream(job, plan)) {
    return job.out_item >= shortest_streamed_item;
  }
  if (plan.method == TileMethod::interleave) {
    return plan.joins_columns && plan.columns.size() == 1;
  }
  // The columns of a square would evict each other.
  return plan.method != TileMethod::transpose_words || plan.columns[0].out % cache_way != 0;
}

class TiledCopy final : public Mover {
 public:
  TiledCopy(Job job, TilePlan plan)
      : job_(std::move(job)),
        plan_(std::move(plan)),
        scatters_(plan_.rows[0].out != job_.out_item),
        streams_(can_stream(job_, plan_)),
        is_direct_(moves_directly(job_, plan_)),
        grid_(job_, plan_, streams_),
        grain_(core::ceil_div(job_.thread_bytes,
                              plan_.tile_rows * plan_.tile_columns * job_.wider_item())),
        move_(streams_ && is_direct_ ? kernels_.stream_items
                                     : kernels_.find_move(plan_.method, job_.source_item)),
        pace_(find_pace()),
        scratch_bytes_(scratch_at(nullptr).bytes) {}

  std::string describe() const override {
    const std::string_view streamed = is_direct_ ? ", streamed item by item" : ", streamed";
    return fmt::format("{}, {} in tiles of {} x {}{}", job_.name, name_of(plan_.method),
                       plan_.tile_rows, plan_.tile_columns, streams_ ? streamed : "");
  }

  std::size_t workspace_bytes() const override { return scratch_bytes_ * job_.threads; }

  std::size_t own_bytes() const override {
    return (plan_.row_offsets.size() + plan_.column_offsets.size()) * sizeof(std::int64_t) +
           plan_.spans.size() * sizeof(Span) + plan_.shuffles.size() * sizeof(Shuffle);
  }

  void run(std::byte* out, const std::byte* source, std::byte* workspace,
           const Stream& /*stream*/) override {
    const CutArrays arrays = grid_.cut(out, source);
    const auto work = [&](std::int64_t begin, std::int64_t end, int worker) {
      move_tiles(arrays, begin, end, scratch_at(workspace + worker * scratch_bytes_));
    };
    if (job_.threads == 1) {
      work(0, arrays.tiles, 0);
    } else {
      core::parallel_for(arrays.tiles, grain_, job_.threads, work);
    }
  }

 private:
  /// Spreads the prefetches over the first two thirds of a tile's passes, so that the last arrive
  /// in time.
  std::int64_t find_pace() const {
    const std::int64_t items = plan_.tile_rows * plan_.tile_columns;
    const std::int64_t moved = items * (job_.source_item + (is_direct_ ? 0 : job_.out_item));
    return core::ceil_div(3 * grid_.fetched_bytes() * Lookahead::even_pace, 2 * moved);
  }

  Scratch scratch_at(std::byte* start) const {
    const std::int64_t rows = grid_.most_rows();
    const std::int64_t columns = grid_.most_columns();
    const std::int64_t items = is_direct_ ? 0 : rows * columns;
    Scratch scratch{};
    const auto add = [&]<typename T>(T*& part, std::int64_t count) {
      part = reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(start) + scratch.bytes);
      scratch.bytes += core::round_up(count * std::int64_t{sizeof(T)}, 2 * cache_line);
    };
    add(scratch.taken, items * job_.source_item);
    add(scratch.converted, job_.converts ? items * job_.out_item : 0);
    add(scratch.row_offsets, plan_.lists_rows() ? rows : 0);
    add(scratch.column_offsets, plan_.method == TileMethod::transpose_items ? columns : 0);
    add(scratch.out_offsets, plan_.method == TileMethod::interleave ? 0 : columns);
    add(scratch.spans, job_.prefetches ? grid_.most_spans() : 0);
    add(scratch.pieces, is_direct_ ? 0 : grid_.most_pieces());
    return scratch;
  }

  /// Brings the scratch's tables up to date.
  Tile make_tile(const Place& place, Scratch& scratch) const {
    if (plan_.lists_rows() &&
        std::exchange(scratch.listed_row, place.rows.first) != place.rows.first) {
      list_offsets<&Offsets::source>(plan_.rows, place.rows.first, place.rows.count,
                                     scratch.row_offsets);
    }
    std::byte* out = is_direct_ ? place.out : scratch.taken;
    const std::int64_t pitch = place.rows.count * job_.source_item;
    if (plan_.method == TileMethod::interleave) {
      out += is_direct_ ? place.columns.first * pitch : 0;
    } else if (is_direct_) {
      list_offsets<&Offsets::out>(plan_.columns, place.columns.first, place.columns.count,
                                  scratch.out_offsets);
    } else if (std::exchange(scratch.listed_pitch, pitch) != pitch) {
      list_steps(0, pitch, grid_.most_columns(), scratch.out_offsets);
    }
    return {.source = place.source,
            .out = out,
            .item = job_.source_item,
            .out_step = is_direct_ ? plan_.rows[0].out : job_.source_item,
            .rows = place.rows.count,
            .columns = place.columns.count,
            .row_offsets = plan_.is_box() ? plan_.row_offsets.data() : scratch.row_offsets,
            .column_offsets = plan_.is_box() ? plan_.column_offsets.data() : scratch.column_offsets,
            .out_offsets = scratch.out_offsets,
            .shuffles = plan_.shuffles};
  }

  void move_through_buffer(const Place& place, Scratch& scratch, Lookahead& ahead) const {
    const std::span<const Piece> pieces =
        grid_.list_pieces(place, job_.converts ? scratch.converted : scratch.taken, scratch.pieces);
    if (streams_) {
      for (const Piece& piece : pieces) {
        prefetch_ragged_ends(piece.out, piece.bytes);
      }
    }
    move_(make_tile(place, scratch), ahead);
    if (job_.converts) {
      job_.convert(scratch.converted, scratch.taken,
                   place.rows.count * place.columns.count * job_.run);
    }
    if (scatters_) {
      for (const Piece& piece : pieces) {
        ahead.advance(piece.bytes);
        copy_items_(piece.out, plan_.rows[0].out, piece.buffer, job_.out_item, place.rows.count,
                    job_.out_item);
      }
    } else {
      (streams_ ? kernels_.write_streaming : kernels_.write)(pieces, ahead);
    }
  }

  void move_tiles(const CutArrays& arrays, std::int64_t begin, std::int64_t end,
                  Scratch scratch) const {
    if (plan_.method == TileMethod::transpose_items) {
      list_steps(0, plan_.column_step, grid_.most_columns(), scratch.column_offsets);
    }
    Place next = grid_.place_of(arrays, begin);
    for (std::int64_t index = begin; index < end; ++index) {
      const Place place = next;
      Lookahead ahead;
      if (index + 1 < end) {
        next = grid_.place_of(arrays, index + 1);
        if (job_.prefetches) {
          ahead = {next.source, grid_.list_spans(next, scratch.spans), pace_};
        }
      }
      if (is_direct_) {
        move_(make_tile(place, scratch), ahead);
      } else {
        move_through_buffer(place, scratch, ahead);
      }
      ahead.finish();
    }
    if (streams_) {
      kernels_.finish_streaming();
    }
  }

  const Kernels& kernels_ = best_kernels();
  core::CopyItems copy_items_ = core::best_convert_loops().copy_items;
  Job job_;
  TilePlan plan_;
  bool scatters_;
  bool streams_;
  bool is_direct_;
  TileGrid grid_;
  std::int64_t grain_;
  MoveTile move_;
  std::int64_t pace_;
  std::int64_t scratch_bytes_;
};

}  // namespace

std::unique_ptr<Mover> make_tiled_copy(Job job, TilePlan plan) {
  return std::make_unique<TiledCopy>(std::move(job), std::move(plan));
}

}  // namespace planum::copying::cpu
