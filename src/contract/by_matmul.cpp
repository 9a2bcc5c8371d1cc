// A pair as one batched matrix product, on either device.

#include <fmt/core.h>

#include <bit>
#include <cstdlib>

#include "contract/movers.hpp"
#include "matmul/product.hpp"
#include "planum/error.hpp"

namespace planum::tensor {
namespace {

/// The modes of a tensor's rows, and those of its columns.
template <typename AnyPair>
auto sides_of(AnyPair& pair, Role role) {
  return std::pair(role == role_b ? &pair.depth : &pair.rows,
                   role == role_a ? &pair.depth : &pair.columns);
}

bool lies_as_matrices(const Pair& pair, Role role) {
  const auto [rows, columns] = sides_of(pair, role);
  const std::optional<std::int64_t> down = stride_of(*rows, role);
  const std::optional<std::int64_t> across = stride_of(*columns, role);
  constexpr std::size_t widest_load = 256;
  return down && across && (*down == 1 || *across == 1 || rows->empty() || columns->empty()) &&
         (role == role_c || !pair.conjugates.at(role)) &&
         (pair.device.is_cpu() || pair.alignments.at(role) >= widest_load);
}

std::int64_t copied_elements(const Pair& pair) {
  std::int64_t count = 0;
  for (const Role role : {role_a, role_b, role_c}) {
    count += lies_as_matrices(pair, role) ? 0 : pair.size_of(role);
  }
  return count;
}

/// With each group in the order of the larger tensor that has it. On a GPU, the outer rows or
/// columns become a batch if that saves a copy and leaves large matrices.
Pair arranged(Pair pair) {
  const auto larger = [&](Role first, Role second) {
    return pair.size_of(first) > pair.size_of(second) ? first : second;
  };
  pair.batch = sorted_by(pair.batch, role_c);
  pair.rows = sorted_by(pair.rows, larger(role_a, role_c));
  pair.columns = sorted_by(pair.columns, larger(role_b, role_c));
  pair.depth = sorted_by(pair.depth, larger(role_a, role_b));
  constexpr std::int64_t least_side = 256;
  for (const auto group : {&Pair::rows, &Pair::columns}) {
    const Modes& modes = pair.*group;
    if (pair.device.is_cpu() || modes.size() < 2 || modes[0].extent < least_side) {
      continue;
    }
    Pair batched = pair;
    batched.batch = sorted_by(joined(pair.batch, {modes.begin() + 1, modes.end()}), role_c);
    batched.*group = {modes[0]};
    if (batched.batch.size() == 1 && copied_elements(batched) == 0) {
      return batched;
    }
  }
  return pair;
}

class MatmulPair final : public PairRunner {
 public:
  explicit MatmulPair(const Pair& own) : dense_(own) {
    for (const Role role : {role_a, role_b, role_c}) {
      if (!lies_as_matrices(own, role)) {
        plan_copy(own, role);
      }
    }
    problem_ = make_problem(own, 1);
    choose_product();
    const std::vector<std::int64_t>& more = problem_->recipes.value().general.scalars();
    scalars_.assign(linalg::weight_count, 0);
    scalars_.insert(scalars_.end(), more.begin(), more.end());
    if (own.dtypes[role_a] == DType::int8 && own.dtypes[role_b] == DType::int8) {
      find_alpha_among_scalars(own);
    }
    std::size_t scratch = product_->workspace_bytes(0);
    for (const auto& mover : movers_) {
      scratch = std::max(scratch, mover ? mover->workspace_bytes() : 0);
    }
    scratch_ = workspace_.add(scratch);
  }

  std::string describe() const override {
    return fmt::format(
        "matmul by {}, after {} copies", engine_,
        std::ranges::count_if(movers_, [](const auto& mover) { return mover != nullptr; }));
  }

  std::size_t workspace_bytes() const override { return workspace_.size(); }

  std::size_t alignment() const override {
    return std::max({product_->alignment(0), product_->alignment(1), product_->alignment(2)});
  }

  void run(const PairRun& run) override {
    std::byte* scratch = run.workspace + scratch_;
    std::array<void*, 3> operands = {const_cast<std::byte*>(run.a), const_cast<std::byte*>(run.b),
                                     run.c};
    for (const Role role : {role_a, role_b, role_c}) {
      if (movers_.at(role)) {
        operands.at(role) = run.workspace + offsets_.at(role);
      }
      if (movers_.at(role) && role != role_c) {
        movers_.at(role)->run(run.workspace + offsets_.at(role), role == role_a ? run.a : run.b,
                              scratch, run.stream);
      }
    }
    for (const std::size_t place : alpha_places_) {
      scalars_[place] = std::bit_cast<std::int64_t>(run.alpha.real());
    }
    scalars_[linalg::alpha_im] = std::bit_cast<std::int64_t>(run.alpha.imag());
    const std::array<std::byte*, 1> kept{};
    product_->run({0, operands, scratch, kept, true, run.stream, 0, scalars_});
    if (movers_[role_c]) {
      movers_[role_c]->run(run.c, run.workspace + offsets_[role_c], scratch, run.stream);
    }
  }

 private:
  std::unique_ptr<linalg::MatmulProblem> make_problem(const Pair& own, double alpha) const {
    const linalg::MatmulOperands operands{
        .a = matrices(role_a), .b = matrices(role_b), .alpha = alpha};
    const ArraySpec out = matrices(role_c);
    return linalg::make_matmul_problem(
        operands, &out,
        {.sums_in_double = itemsize(own.compute()) == (is_complex(own.compute()) ? 16 : 8),
         .allows_tf32 = own.allows_tf32,
         .execution = {.device = own.device, .num_threads = own.threads}});
  }

  /// Sums in int32 get their alpha from a later step, among whose scalars it is.
  void find_alpha_among_scalars(const Pair& own) {
    const std::unique_ptr<linalg::MatmulProblem> other = make_problem(own, 2);
    const std::vector<std::int64_t>& changed = other->recipes.value().general.scalars();
    for (std::size_t place = linalg::weight_count; place < scalars_.size(); ++place) {
      if (scalars_[place] != changed.at(place - linalg::weight_count)) {
        alpha_places_.push_back(place);
      }
    }
  }

  /// The copy keeps the tensor's closest mode on the inside, so that it need not transpose.
  void plan_copy(const Pair& own, Role role) {
    const auto closest = [&](const Modes& modes) {
      const Modes sorted = sorted_by(modes, role);
      return sorted.empty() ? std::numeric_limits<std::int64_t>::max()
                            : std::abs(sorted[0].strides[role]);
    };
    const auto [rows, columns] = sides_of(dense_, role);
    const bool by_rows = closest(*columns) <= closest(*rows);
    const std::int64_t line = make_dense(by_rows ? *columns : *rows, role);
    const std::int64_t matrix = make_dense(by_rows ? *rows : *columns, role, line);
    const std::int64_t size = make_dense(dense_.batch, role, matrix);
    const auto all = [&](const Pair& pair) {
      return joined(pair.batch, joined(*sides_of(pair, role).first, *sides_of(pair, role).second));
    };
    const DType dtype = own.dtypes.at(role);
    movers_.at(role) =
        make_mover(modes_of_copy(all(own), all(dense_), role), dtype, dtype,
                   role != role_c && own.conjugates.at(role), own.device, own.threads);
    offsets_.at(role) = workspace_.add(size * itemsize(dtype));
  }

  ConstView matrices(Role role) const {
    const auto merged = [&](const Modes& modes) {
      const std::int64_t stride = stride_of(modes, role).value();
      return Mode{count_of(modes), {stride, stride, stride}};
    };
    const auto [rows, columns] = sides_of(dense_, role);
    const Modes modes = joined({merged(*columns), merged(*rows)}, dense_.batch);
    return {linalg::virtual_address(role),
            spec_of(modes, role, dense_.dtypes.at(role), dense_.device)};
  }

  void choose_product() {
    std::string refusal;
    for (const runtime::Engine& engine : linalg::matmul_operation().engines) {
      if (engine.device != dense_.device.type) {
        continue;
      }
      runtime::Offer offer = engine.prepare(*problem_);
      if (!offer.algorithms.empty()) {
        product_ = std::move(offer.algorithms.front());
        engine_ = engine.name;
        return;
      }
      refusal = offer.refusal;
    }
    throw DeviceError(refusal);
  }

  Pair dense_;
  std::array<std::unique_ptr<copying::Mover>, 3> movers_;
  std::array<std::size_t, 3> offsets_{};
  std::size_t scratch_ = 0;
  runtime::MemoryLayout workspace_;
  std::unique_ptr<linalg::MatmulProblem> problem_;
  std::unique_ptr<runtime::Executable> product_;
  std::string_view engine_;
  std::vector<std::int64_t> scalars_;
  std::vector<std::size_t> alpha_places_ = {linalg::alpha_re};
};

}  // namespace

std::int64_t elements_copied_for_matmul(const Pair& pair) {
  return copied_elements(arranged(pair));
}

std::unique_ptr<PairRunner> offer_matmul(const Pair& pair) {
  const Pair own = arranged(pair);
  const std::size_t most_side = std::max(own.rows.size(), own.columns.size());
  if (own.batch.size() + most_side +
          std::max(own.depth.size(), std::min(own.rows.size(), own.columns.size())) + 2 >
      max_rank) {
    return nullptr;
  }
  std::unique_ptr<PairRunner> split = own.device.is_cuda() ? offer_split_sum(own) : nullptr;
  return split ? std::move(split) : std::make_unique<MatmulPair>(own);
}

}  // namespace planum::tensor
