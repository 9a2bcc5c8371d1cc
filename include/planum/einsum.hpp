#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "planum/export.hpp"
#include "planum/expression.hpp"
#include "planum/plan.hpp"
#include "planum/tensor.hpp"

/// Contractions of any number of tensors.
namespace planum::tensor {

/// Among the labels, it stands for any number of axes, which broadcast.
inline constexpr int ellipsis = -1;

/// A label for each axis of each operand, and of the result, as in NumPy's einsum.
struct PLANUM_API Subscripts {
  /// From a text such as "ij,jk->ik". Letters beyond ASCII count too. Throws ValueError, which
  /// gives the position of the character at fault.
  Subscripts(std::string_view text);
  Subscripts(const char* text) : Subscripts(std::string_view(text)) {}

  /// From numbers that are not negative. Without an output, it has the labels that occur once, in
  /// their order, after the ellipsis.
  Subscripts(std::vector<std::vector<int>> inputs, std::optional<std::vector<int>> output);

  std::vector<std::vector<int>> inputs;
  std::optional<std::vector<int>> output;
  /// Whether messages show the labels as letters.
  bool has_letters = false;
};

/// In opt_einsum's format: each step names places in the list of operands. Those leave the list,
/// and their product joins its end.
using Path = std::vector<std::vector<int>>;

/// Up to 9 operands get the path of the fewest operations. More get the best of some greedy ones,
/// with its costliest steps rearranged.
struct PathOptions {
  /// In place of a search.
  std::optional<Path> path = {};
  /// How many greedy paths with random choices are tried; by default one for every 12
  /// operands, up to 6.
  std::optional<int> restarts = {};
  std::uint64_t seed = 0;
};

struct PathInfo {
  Path path;
  /// Two for each product that is summed, and one for each that is not; whatever the dtype.
  double flops = 0;
  /// In elements.
  double largest_intermediate = 0;
};

PLANUM_API PathInfo find_path(const Subscripts& subscripts, std::span<const Dims> shapes,
                              const PathOptions& options = {});

/// All that epilog(alpha * contraction + beta * addend) reads. To conjugate, give such a view.
struct EinsumOperands {
  std::vector<ConstView> inputs;
  std::complex<double> alpha = 1;
  /// It broadcasts to the result, and does not count if beta is zero.
  std::optional<ConstView> addend = {};
  std::complex<double> beta = 1;
  /// Its indices and arrays go by the result's shape.
  std::optional<Expression> epilog = {};
};

/// `optimized` orders the axes in memory as a matrix product of two operands would leave them.
enum class ResultLayout : std::uint8_t { row_major, column_major, optimized };

struct EinsumOptions {
  /// By default the operands' if they agree, and else that of the sums. Integers count as float64.
  std::optional<DType> result_dtype = {};
  ResultLayout result_layout = ResultLayout::row_major;
  /// Sums have double precision if an operand has, or this asks for it, and else single.
  bool sums_in_double = false;
  /// Lets a GPU round float32 operands to 11 bits, for its tensor cores.
  bool allows_tf32 = false;
  PathOptions search = {};
  /// Past `memory_limit`, the contraction is done in slices.
  Execution execution = {};
};

class EinsumArguments;

/// A planned contraction.
class PLANUM_API Einsum : public Plan {
 public:
  /// Plans for the result of `einsum_spec`. The operands' values are not read.
  Einsum(const Subscripts& subscripts, const EinsumOperands& operands,
         const EinsumOptions& options = {});

  /// Plans for a result with the dtype and the layout of `out`.
  Einsum(const Subscripts& subscripts, const EinsumOperands& operands, const ArraySpec& out,
         const EinsumOptions& options);

  const ArraySpec& result_spec() const;
  const PathInfo& path() const;

  /// Times every engine on these operands, and keeps the fastest.
  void autotune(const EinsumOperands& operands, const Stream& stream = {});

  /// The arrays must have the planned shapes, dtypes and devices; scalars are free. `out` may
  /// overlap them.
  void execute(const EinsumOperands& operands, const View& out, const Stream& stream = {});

  /// The same into a new array.
  Tensor execute(const EinsumOperands& operands, const Stream& stream = {});

 private:
  std::shared_ptr<EinsumArguments> arguments_;
};

/// The contraction, on a cached plan: `einsum("ij,jk->ik", {{a, b}})`.
PLANUM_API Tensor einsum(const Subscripts& subscripts, const EinsumOperands& operands,
                         const EinsumOptions& options = {}, const Stream& stream = {});

/// The same into `out`.
PLANUM_API void einsum_into(const Subscripts& subscripts, const EinsumOperands& operands,
                            const View& out, const EinsumOptions& options = {},
                            const Stream& stream = {});

/// The result of `einsum`, without planning it.
PLANUM_API ArraySpec einsum_spec(const Subscripts& subscripts, const EinsumOperands& operands,
                                 const EinsumOptions& options = {});

}  // namespace planum::tensor
