#include "contract/refinement.hpp"

#include <algorithm>
#include <bit>

#include "contract/optimal_search.hpp"

namespace planum::tensor {
namespace {

/// The tensors that are put in order at once. One more would double the time, and gain about 3%.
constexpr int window = 6;
constexpr int most_rounds = 32;
/// In a row, without a gain.
constexpr int most_idle_rounds = 10;
/// Of all flops. Cheaper steps are left as they are.
constexpr double least_share = 0.01;

/// The inputs come first among its nodes, and the root last.
class Tree {
 public:
  Tree(const Network& network, const Pairs& pairs)
      : state_(network),
        inputs_(state_.count()),
        nodes_(inputs_),
        slots_(network.extents.size(), -1) {
    nodes_.reserve(inputs_ + pairs.size());
    for (const auto& [first, second] : pairs) {
      const int product = state_.contract(first, second);
      nodes_.emplace_back();
      link(product, first, second, state_.flops_of(product));
    }
    for (int tensor = 0; tensor < state_.count(); ++tensor) {
      nodes_[tensor].first_label = labels_.size();
      nodes_[tensor].label_count = state_.labels(tensor).size();
      labels_.insert(labels_.end(), state_.labels(tensor).begin(), state_.labels(tensor).end());
    }
  }

  double flops() const {
    double total = 0;
    for (const Node& node : std::span(nodes_).subspan(inputs_)) {
      total += node.flops;
    }
    return total;
  }

  /// The unsettled node that, with its children, costs most; or -1 if none has a share that counts.
  int costliest() const {
    int found = -1;
    double most = least_share * flops();
    for (int number = inputs_; number < std::ssize(nodes_); ++number) {
      const Node& node = nodes_[number];
      const double cost = node.flops + nodes_[node.first].flops + nodes_[node.second].flops;
      if (!node.is_settled && cost > most) {
        found = number;
        most = cost;
      }
    }
    return found;
  }

  /// Returns whether that saved flops.
  bool rearrange(int top) {
    const double before = open_window(top);
    list_labels(top);
    search_.run(static_cast<int>(leaves_.size()), window_labels_);
    // Rounding is no gain.
    const bool gains = search_.flops(search_.all()) < (1 - 1e-9) * before;
    if (gains) {
      rebuild(search_.all());
      if (const int parent = nodes_[top].parent; parent >= 0) {
        nodes_[parent].is_settled = false;
      }
    }
    nodes_[top].is_settled = true;
    return gains;
  }

  Pairs pairs() const {
    // Parents before their children, and then backwards.
    std::vector<int> order;
    std::vector<int> waiting = {static_cast<int>(nodes_.size()) - 1};
    while (!waiting.empty()) {
      const int number = waiting.back();
      waiting.pop_back();
      if (number >= inputs_) {
        order.push_back(number);
        waiting.push_back(nodes_[number].first);
        waiting.push_back(nodes_[number].second);
      }
    }
    std::ranges::reverse(order);
    std::vector<int> products(nodes_.size());
    const auto tensor_of = [&](int number) { return number < inputs_ ? number : products[number]; };
    Pairs found;
    found.reserve(order.size());
    for (const int number : order) {
      products[number] = inputs_ + static_cast<int>(found.size());
      found.emplace_back(tensor_of(nodes_[number].first), tensor_of(nodes_[number].second));
    }
    return found;
  }

 private:
  struct Node {
    int first = -1;
    int second = -1;
    int parent = -1;
    /// Whether its window has the best order.
    bool is_settled = false;
    /// Of its own step.
    double flops = 0;
    std::size_t first_label = 0;
    std::size_t label_count = 0;
  };

  std::span<const int> labels_of(int number) const {
    return std::span(labels_).subspan(nodes_[number].first_label, nodes_[number].label_count);
  }

  void link(int number, int first, int second, double flops) {
    Node& node = nodes_[number];
    node.first = first;
    node.second = second;
    node.flops = flops;
    node.is_settled = false;
    nodes_[first].parent = number;
    nodes_[second].parent = number;
  }

  /// Takes apart the costliest steps from `top` down, and returns their flops.
  double open_window(int top) {
    leaves_ = {top};
    opened_.clear();
    double flops = 0;
    while (std::ssize(leaves_) < window) {
      int& leaf =
          *std::ranges::max_element(leaves_, {}, [&](int own) { return nodes_[own].flops; });
      if (leaf < inputs_) {
        break;
      }
      const Node& node = nodes_[leaf];
      flops += node.flops;
      opened_.push_back(leaf);
      leaf = node.first;
      leaves_.push_back(node.second);
    }
    // `rebuild` takes them from the back, so that the top keeps its number.
    std::ranges::reverse(opened_);
    return flops;
  }

  void list_labels(int top) {
    window_labels_.clear();
    names_.clear();
    for (int place = 0; place < std::ssize(leaves_); ++place) {
      for (const int label : labels_of(leaves_[place])) {
        if (slots_[label] < 0) {
          slots_[label] = static_cast<int>(names_.size());
          names_.push_back(label);
          window_labels_.push_back({0, state_.extent(label), false});
        }
        window_labels_[slots_[label]].holders |= 1U << place;
      }
    }
    for (const int label : labels_of(top)) {
      window_labels_[slots_[label]].is_output = true;
    }
    for (const int label : names_) {
      slots_[label] = -1;
    }
  }

  /// Returns the node of this set of leaves.
  int rebuild(unsigned set) {
    if (std::has_single_bit(set)) {
      return leaves_[std::countr_zero(set)];
    }
    const int number = opened_.back();
    opened_.pop_back();
    const unsigned part = search_.part(set);
    const int first = rebuild(set ^ part);
    const int second = rebuild(part);
    // The difference may lose a small step beside huge ones, but no step is free.
    const double flops = search_.flops(set) - search_.flops(part) - search_.flops(set ^ part);
    link(number, first, second, std::max(flops, 1.0));
    nodes_[number].first_label = labels_.size();
    for (std::size_t slot = 0; slot < names_.size(); ++slot) {
      if (window_labels_[slot].remains_in(set)) {
        labels_.push_back(names_[slot]);
      }
    }
    nodes_[number].label_count = labels_.size() - nodes_[number].first_label;
    return number;
  }

  Contractor state_;
  int inputs_;
  std::vector<Node> nodes_;
  std::vector<int> labels_;

  // The window: its tensors, the steps that join them, and its labels with the network's numbers.
  std::vector<int> leaves_;
  std::vector<int> opened_;
  std::vector<OptimalSearch::Label> window_labels_;
  std::vector<int> names_;
  /// For each of the network's labels, its place among those while they are listed, or -1.
  std::vector<int> slots_;
  OptimalSearch search_;
};

}  // namespace

Refined refine(const Network& network, const Pairs& pairs) {
  Tree tree(network, pairs);
  int idle = 0;
  for (int round = 0; round < most_rounds && idle < most_idle_rounds; ++round) {
    const int top = tree.costliest();
    if (top < 0) {
      break;
    }
    idle = tree.rearrange(top) ? 0 : idle + 1;
  }
  return {tree.pairs(), tree.flops()};
}

}  // namespace planum::tensor
