#pragma once

#include <utility>
#include <vector>

#include "contract/network.hpp"

namespace planum::tensor {

/// Tensors are numbered: first the inputs, and then the product of each pair.
using Pairs = std::vector<std::pair<int, int>>;

/// A network while its pairs are contracted.
class Contractor {
 public:
  /// Labels that one input alone has are summed at once, and cost nothing here.
  explicit Contractor(const Network& network);

  int count() const { return static_cast<int>(tensors_.size()); }
  std::span<const int> labels(int tensor) const {
    return std::span(labels_).subspan(tensors_[tensor].first, tensors_[tensor].count);
  }
  double size(int tensor) const { return tensors_[tensor].size; }
  /// Of the step that made a product.
  double flops_of(int tensor) const { return tensors_[tensor].flops; }
  /// Whether a product of two tensors that both have this label sums over it.
  bool is_held_by_two(int label) const { return holders_[label] == 2; }
  double extent(int label) const { return extents_[label]; }

  /// Returns the product's number.
  int contract(int first, int second);

  double flops() const { return flops_; }
  double largest() const { return largest_; }

 private:
  struct Entry {
    std::size_t first;
    std::size_t count;
    double size;
    double flops = 0;
  };

  template <typename Visit>
  void merge(int first, int second, const Visit& visit) const;

  /// At least 1, so that an empty label hides no cost.
  std::vector<double> extents_;
  /// How many tensors have each label, the result included.
  std::vector<int> holders_;
  std::vector<int> labels_;
  std::vector<Entry> tensors_;
  double flops_ = 0;
  double largest_ = 0;
};

struct Order {
  Pairs pairs;
  PathInfo info;
};

/// Throws ValueError for a path that does not contract the network.
Order choose_order(const Network& network, const PathOptions& options);

}  // namespace planum::tensor
