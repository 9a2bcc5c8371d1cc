#pragma once

// The factorization that both cuBLAS and cuSOLVER have.

#include <utility>
#include <vector>

#include "emulator/products.hpp"

namespace planum::emulator {

/// A copy of a matrix in GPU memory, which is written back at its end.
class Working {
 public:
  Working(const Matrix& home, int rows, int columns, bool is_written)
      : home_(home), rows_(rows), is_written_(is_written) {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row) {
        values_.push_back(home.get(row, column));
      }
    }
  }
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working() {
    for (std::int64_t place = 0; is_written_ && place < std::ssize(values_); ++place) {
      home_.set(place % rows_, place / rows_, values_[place]);
    }
  }

  Number& operator()(int row, int column) { return values_[row + std::int64_t{column} * rows_]; }

 private:
  Matrix home_;
  int rows_;
  bool is_written_;
  std::vector<Number> values_;
};

inline int lu(const Matrix& matrix, int order, int* pivots) {
  Working a(matrix, order, order, true);
  int info = 0;
  for (int step = 0; step < order; ++step) {
    int best = step;
    for (int row = step; row < order; ++row) {
      best = std::abs(a(row, step)) > std::abs(a(best, step)) ? row : best;
    }
    pivots[step] = best + 1;
    for (int column = 0; column < order; ++column) {
      std::swap(a(step, column), a(best, column));
    }
    if (a(step, step) == 0.0) {
      info = info == 0 ? step + 1 : info;
      continue;
    }
    for (int row = step + 1; row < order; ++row) {
      a(row, step) /= a(step, step);
      for (int column = step + 1; column < order; ++column) {
        a(row, column) -= a(row, step) * a(step, column);
      }
    }
  }
  return info;
}

}  // namespace planum::emulator
