#pragma once

#include <span>
#include <vector>

#include "contract/search.hpp"

namespace planum::tensor {

/// Finds the best order for a few tensors, by trying every way to split every set of them. A set
/// has a bit for each tensor. Its memory serves many searches.
class OptimalSearch {
 public:
  struct Label {
    unsigned holders;
    double extent;
    bool is_output;

    /// Whether the product of this set has it.
    bool remains_in(unsigned set) const {
      return (holders & set) != 0 && (is_output || (holders & ~set) != 0);
    }
  };

  void run(int tensors, std::span<const Label> labels);

  unsigned all() const { return static_cast<unsigned>(sets_.size()) - 1; }
  /// The least for the product of a set.
  double flops(unsigned set) const { return sets_[set].flops; }
  /// One of the two parts that its last step joins.
  unsigned part(unsigned set) const { return sets_[set].part; }

 private:
  struct Set {
    double size = 1;
    /// The product of the extents that are summed inside it.
    double summed = 1;
    /// Likewise of the labels that no tensor outside it has.
    double enclosed = 1;
    double flops = 0;
    unsigned part = 0;
  };

  void measure(std::span<const Label> labels);
  void split(unsigned set);

  std::vector<Set> sets_;
};

/// Its time grows threefold with each input.
Pairs optimal_pairs(const Network& network);

}  // namespace planum::tensor
