#include <algorithm>

#include "contract/search.hpp"

namespace planum::tensor {

Contractor::Contractor(const Network& network)
    : holders_(network.is_output.begin(), network.is_output.end()) {
  for (const std::int64_t extent : network.extents) {
    extents_.push_back(static_cast<double>(std::max<std::int64_t>(extent, 1)));
  }
  for (const Labels& term : network.terms) {
    for (const int label : term) {
      ++holders_[label];
    }
  }
  for (const Labels& term : network.terms) {
    Entry entry{labels_.size(), 0, 1};
    for (const int label : term) {
      if (holders_[label] > 1) {
        labels_.push_back(label);
        entry = {entry.first, entry.count + 1, entry.size * extents_[label]};
      }
    }
    tensors_.push_back(entry);
    // The labels that it alone has are summed first.
    double size = 1;
    for (const int label : term) {
      size *= extents_[label];
    }
    flops_ += size > entry.size ? size : 0;
  }
}

/// Calls `visit(label, is_shared)` in order. It may add labels.
template <typename Visit>
void Contractor::merge(int first, int second, const Visit& visit) const {
  std::size_t left = tensors_[first].first;
  std::size_t right = tensors_[second].first;
  const std::size_t left_end = left + tensors_[first].count;
  const std::size_t right_end = right + tensors_[second].count;
  while (left < left_end || right < right_end) {
    const bool in_left = right == right_end || (left < left_end && labels_[left] <= labels_[right]);
    const bool in_right =
        left == left_end || (right < right_end && labels_[right] <= labels_[left]);
    visit(labels_[in_left ? left : right], in_left && in_right);
    left += in_left ? 1 : 0;
    right += in_right ? 1 : 0;
  }
}

int Contractor::contract(int first, int second) {
  Entry entry{labels_.size(), 0, 1};
  double terms = 1;
  merge(first, second, [&](int label, bool is_shared) {
    if (is_shared && --holders_[label] == 1) {
      terms *= extents_[label];
    } else {
      labels_.push_back(label);
      entry = {entry.first, entry.count + 1, entry.size * extents_[label]};
    }
  });
  entry.flops = entry.size * terms * (terms > 1 ? 2 : 1);
  flops_ += entry.flops;
  largest_ = std::max(largest_, entry.size);
  tensors_.push_back(entry);
  return count() - 1;
}

}  // namespace planum::tensor
