#pragma once

#include "contract/search.hpp"

namespace planum::tensor {

struct Refined {
  Pairs pairs;
  /// Of its pairs alone.
  double flops;
};

/// An order of no more flops. The few steps around each costly one are given their best order,
/// which mends what a greedy search could not foresee.
Refined refine(const Network& network, const Pairs& pairs);

}  // namespace planum::tensor
