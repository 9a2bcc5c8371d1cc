#include "contract/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>
#include <random>

#include "contract/optimal_search.hpp"
#include "contract/refinement.hpp"
#include "core/fail.hpp"

namespace planum::tensor {
namespace {

constexpr int most_for_optimum = 9;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Always contracts the neighbours that shrink the network most. Its memory serves many attempts.
class GreedySearch {
 public:
  GreedySearch(const Network& network, std::uint64_t seed)
      : start_(network), state_(start_), first_holders_(network.extents.size()), random_(seed) {
    for (int input = 0; input < start_.count(); ++input) {
      for (const int label : start_.labels(input)) {
        first_holders_[label].push_back(input);
      }
    }
    for (int label = 0; label < std::ssize(network.extents); ++label) {
      effects_.push_back({start_.extent(label), 1});
    }
  }

  struct Rule {
    /// What the operands' sizes count against the product's.
    double weight;
    /// Compares the sizes by their ratio, and not by their difference.
    bool is_relative;
    double noise;
    /// A product whose best partner is taken seeks no other, but waits to be chosen.
    bool waits = false;
  };

  Rule random_rule() { return {std::exp2(3 * uniform() - 1.5), uniform() < 0.5, 0.6 * uniform()}; }

  /// Returns whether it is the best so far, and gives up once it cannot be.
  bool attempt(const Rule& rule) {
    rule_ = rule;
    state_ = start_;
    holders_ = first_holders_;
    pairs_.clear();
    candidates_.clear();
    heap_.clear();
    is_used_.assign(std::size_t{2} * start_.count(), 0);
    last_seen_.assign(is_used_.size(), -1);
    for (int input = 0; input < start_.count(); ++input) {
      propose(input);
    }
    while (!heap_.empty() && state_.flops() <= flops_) {
      std::ranges::pop_heap(heap_, comes_later);
      const Offer next = heap_.back();
      heap_.pop_back();
      if (is_used_[next.tensor] != 0) {
        continue;
      }
      if (is_used_[next.partner] == 0) {
        propose(join(next.partner, next.tensor));
      } else if (!rule.waits || next.tensor < start_.count()) {
        offer_best(next.tensor, next.begin, next.end);
      }
    }
    if (state_.flops() <= flops_) {
      join_the_rest();
    }
    const bool is_best = best.empty() || state_.flops() < flops_;
    if (is_best) {
      flops_ = state_.flops();
      best = pairs_;
    }
    return is_best;
  }

  Pairs best;

 private:
  struct Candidate {
    double score;
    int partner;
  };

  /// The best of a tensor's candidates, which lie from `begin` to before `end`. With one for each
  /// tensor, the heap stays small.
  struct Offer {
    double score;
    int tensor;
    int partner;
    int begin;
    int end;
  };

  /// Of equal offers, the older tensor's is taken.
  static constexpr auto comes_later = [](const Offer& one, const Offer& other) {
    return one.score == other.score ? one.tensor > other.tensor : one.score > other.score;
  };

  /// What a partner's label does to the size of the tensor whose candidates are being scored.
  struct Effect {
    double multiplies;
    double divides;
  };

  double uniform() { return static_cast<double>(random_()) / std::minstd_rand::max(); }

  /// With its earlier neighbours. Of a label that very many share, only the latest few count.
  void propose(int tensor) {
    constexpr int most_neighbours = 16;
    const std::span<const int> labels = state_.labels(tensor);
    for (const int label : labels) {
      effects_[label] = {1, state_.is_held_by_two(label) ? state_.extent(label) : 1};
    }
    const auto begin = static_cast<int>(candidates_.size());
    for (const int label : labels) {
      const std::vector<int>& holders = holders_[label];
      const auto end = std::ranges::lower_bound(holders, tensor);
      for (auto other = end - std::min<std::ptrdiff_t>(end - holders.begin(), most_neighbours);
           other != end; ++other) {
        if (std::exchange(last_seen_[*other], tensor) != tensor) {
          candidates_.push_back({score(tensor, *other), *other});
        }
      }
    }
    for (const int label : labels) {
      effects_[label] = {state_.extent(label), 1};
    }
    offer_best(tensor, begin, static_cast<int>(candidates_.size()));
  }

  void offer_best(int tensor, int begin, int end) {
    Offer offer{infinity, tensor, -1, begin, end};
    for (const Candidate& candidate : std::span(candidates_).subspan(begin, end - begin)) {
      const bool is_better = candidate.score == offer.score ? candidate.partner < offer.partner
                                                            : candidate.score < offer.score;
      if (is_better && is_used_[candidate.partner] == 0) {
        offer.score = candidate.score;
        offer.partner = candidate.partner;
      }
    }
    if (offer.partner >= 0) {
      heap_.push_back(offer);
      std::ranges::push_heap(heap_, comes_later);
    }
  }

  double score(int tensor, int partner) {
    Effect all{1, 1};
    for (const int label : state_.labels(partner)) {
      all.multiplies *= effects_[label].multiplies;
      all.divides *= effects_[label].divides;
    }
    // It also stands for the NaN that sizes beyond a double's range give.
    constexpr double huge = 1e300;
    const double size = std::min(huge, state_.size(tensor) / all.divides * all.multiplies);
    const double after = size * (rule_.noise > 0 ? 1 + rule_.noise * uniform() : 1);
    const double before = std::min(huge, state_.size(tensor) + state_.size(partner)) * rule_.weight;
    return rule_.is_relative ? after / before : after - before;
  }

  int join(int first, int second) {
    for (const int tensor : {first, second}) {
      is_used_[tensor] = 1;
      for (const int label : state_.labels(tensor)) {
        std::erase(holders_[label], tensor);
      }
    }
    pairs_.emplace_back(first, second);
    const int product = state_.contract(first, second);
    for (const int label : state_.labels(product)) {
      holders_[label].push_back(product);
    }
    return product;
  }

  /// What shares no label is multiplied out, the smallest first.
  void join_the_rest() {
    using Sized = std::pair<double, int>;
    std::priority_queue<Sized, std::vector<Sized>, std::greater<>> rest;
    for (int tensor = 0; tensor < state_.count(); ++tensor) {
      if (is_used_[tensor] == 0) {
        rest.emplace(state_.size(tensor), tensor);
      }
    }
    while (rest.size() > 1) {
      const int first = rest.top().second;
      rest.pop();
      const int product = join(first, rest.top().second);
      rest.pop();
      rest.emplace(state_.size(product), product);
    }
  }

  Contractor start_;
  Contractor state_;
  /// For each label, in rising order.
  std::vector<std::vector<int>> first_holders_;
  std::vector<std::vector<int>> holders_;
  std::minstd_rand random_;
  Rule rule_{};
  Pairs pairs_;
  std::vector<Effect> effects_;
  std::vector<Candidate> candidates_;
  std::vector<Offer> heap_;
  std::vector<char> is_used_;
  std::vector<int> last_seen_;
  double flops_ = infinity;
};

Pairs search(const Network& network, const PathOptions& options) {
  const auto inputs = static_cast<int>(network.terms.size());
  if (inputs <= most_for_optimum) {
    return optimal_pairs(network);
  }
  GreedySearch greedy(network, options.seed + 1);
  greedy.attempt({1, true, 0});
  // This is opt_einsum's rule, so that its users lose nothing.
  greedy.attempt({1, false, 0, true});
  Refined best = refine(network, greedy.best);
  for (int left = options.restarts.value_or(std::min(inputs / 12, 6)); left > 0; --left) {
    if (!greedy.attempt(greedy.random_rule())) {
      continue;
    }
    if (Refined next = refine(network, greedy.best); next.flops < best.flops) {
      best = std::move(next);
    }
  }
  return std::move(best.pairs);
}

/// A step of more than two goes from left to right.
Pairs follow(const Path& path, int inputs) {
  std::vector<int> list(inputs);
  std::iota(list.begin(), list.end(), 0);
  Pairs pairs;
  for (std::size_t step = 0; step < path.size(); ++step) {
    int product = -1;
    for (const int place : path[step]) {
      if (place < 0 || place >= std::ssize(list) || list[place] < 0) {
        core::fail<ValueError>(operation,
                               "step {} of the path names place {}; give each once, from 0 to {}",
                               step, place, list.size() - 1);
      }
      const int tensor = std::exchange(list[place], -1);
      if (product >= 0) {
        pairs.emplace_back(product, tensor);
      }
      product = product >= 0 ? inputs + static_cast<int>(pairs.size()) - 1 : tensor;
    }
    std::erase(list, -1);
    if (product >= 0) {
      list.push_back(product);
    }
  }
  if (list.size() != 1) {
    core::fail<ValueError>(operation, "the path leaves {} tensors; add steps until one is left",
                           list.size());
  }
  return pairs;
}

}  // namespace

Order choose_order(const Network& network, const PathOptions& options) {
  if (options.restarts.value_or(0) < 0) {
    core::fail<ValueError>(operation, "restarts is {}; give 0 or more",
                           options.restarts.value_or(0));
  }
  const auto inputs = static_cast<int>(network.terms.size());
  Order order{options.path ? follow(*options.path, inputs) : search(network, options), {}};
  Contractor state(network);
  std::vector<int> list(inputs);
  std::iota(list.begin(), list.end(), 0);
  for (const auto& [first, second] : order.pairs) {
    const auto low = std::ranges::lower_bound(list, std::min(first, second));
    const auto high = std::ranges::lower_bound(list, std::max(first, second));
    order.info.path.push_back(
        {static_cast<int>(low - list.begin()), static_cast<int>(high - list.begin())});
    list.erase(high);
    list.erase(low);
    list.push_back(state.contract(first, second));
  }
  if (inputs == 1) {
    order.info.path = {{0}};
  }
  order.info.flops = state.flops();
  order.info.largest_intermediate = state.largest();
  return order;
}

PathInfo find_path(const Subscripts& subscripts, std::span<const Dims> shapes,
                   const PathOptions& options) {
  return choose_order(Network(subscripts, shapes), options).info;
}

}  // namespace planum::tensor
