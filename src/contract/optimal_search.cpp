#include "contract/optimal_search.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace planum::tensor {
namespace {

/// Returns the number of the set's product.
int append_pairs(const OptimalSearch& search, unsigned set, Pairs& pairs) {
  if (std::has_single_bit(set)) {
    return std::countr_zero(set);
  }
  const int first = append_pairs(search, set ^ search.part(set), pairs);
  const int second = append_pairs(search, search.part(set), pairs);
  pairs.emplace_back(first, second);
  return std::popcount(search.all()) + static_cast<int>(pairs.size()) - 1;
}

}  // namespace

void OptimalSearch::run(int tensors, std::span<const Label> labels) {
  sets_.assign(std::size_t{1} << tensors, {});
  measure(labels);
  for (unsigned set = 1; set <= all(); ++set) {
    if (!std::has_single_bit(set)) {
      split(set);
    }
  }
}

void OptimalSearch::measure(std::span<const Label> labels) {
  for (const Label& label : labels) {
    sets_[label.holders].enclosed *= label.extent;
    sets_[label.holders].summed *= label.is_output ? 1 : label.extent;
  }
  // Each set takes in those inside it, one tensor at a time.
  for (unsigned bit = 1; bit <= all(); bit *= 2) {
    for (unsigned set = bit; set <= all(); set = (set + 1) | bit) {
      sets_[set].enclosed *= sets_[set ^ bit].enclosed;
      sets_[set].summed *= sets_[set ^ bit].summed;
    }
  }
  const double whole = sets_[all()].enclosed;
  for (unsigned set = 1; set <= all(); ++set) {
    sets_[set].size = whole / sets_[all() ^ set].enclosed / sets_[set].summed;
  }
}

void OptimalSearch::split(unsigned set) {
  Set& own = sets_[set];
  const unsigned rest = set & (set - 1);
  double least = std::numeric_limits<double>::infinity();
  unsigned best = rest;
  for (unsigned part = rest; part != 0; part = (part - 1) & rest) {
    const Set& first = sets_[part];
    const Set& second = sets_[set ^ part];
    const double terms = own.summed / (first.summed * second.summed);
    const double flops = first.flops + second.flops + own.size * terms * (terms > 1.5 ? 2 : 1);
    best = flops < least ? part : best;
    least = std::min(least, flops);
  }
  own.flops = least;
  own.part = best;
}

Pairs optimal_pairs(const Network& network) {
  std::vector<OptimalSearch::Label> labels;
  labels.reserve(network.extents.size());
  for (std::size_t label = 0; label < network.extents.size(); ++label) {
    const double extent = std::max(static_cast<double>(network.extents[label]), 1.0);
    labels.push_back({0, extent, network.is_output[label]});
  }
  const auto inputs = static_cast<int>(network.terms.size());
  for (int input = 0; input < inputs; ++input) {
    for (const int label : network.terms[input]) {
      labels[label].holders |= 1U << input;
    }
  }
  OptimalSearch search;
  search.run(inputs, labels);
  Pairs pairs;
  append_pairs(search, search.all(), pairs);
  return pairs;
}

}  // namespace planum::tensor
