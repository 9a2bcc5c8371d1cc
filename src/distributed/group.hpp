#pragma once

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "cuda/nccl.hpp"
#include "distributed/terms.hpp"
#include "planum/distributed/communicator.hpp"

namespace planum::distributed {

using cuda::Message;

/// Throws Error unless an MPI function has succeeded.
void check_mpi(int status);

/// What lies behind a Communicator.
class Group {
 public:
  Group(MPI_Comm given, const CommunicatorOptions& options);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  Device device() const { return device_; }
  /// This rank's share of the cores that it has in common with others.
  int threads() const { return threads_; }
  /// Null where GPU arrays go through the host.
  cuda::Nccl* nccl() const { return nccl_.get(); }

  /// Runs `work`, which does not communicate. Then all ranks throw if it threw on any, or if the
  /// terms that it added differ. Every operation starts with this, and it is always the same
  /// reduction, so that ranks that have gone different ways get an error too.
  void agree(std::string_view operation, core::FunctionRef<void(Terms&)> work);

  /// The same without terms.
  void together(std::string_view operation, core::FunctionRef<void()> work) {
    agree(operation, [&](Terms& /*terms*/) { work(); });
  }

  /// The same on all ranks, since they ask in the same order.
  std::uint64_t next_serial() { return ++serials_; }

  /// A numbered place for an object whose destructor is collective. It is made beforehand, since
  /// the object's owner may end when there is no memory.
  using Retirement = std::map<std::uint64_t, std::shared_ptr<void>>::node_type;
  static Retirement prepare_retirement(std::uint64_t serial);

  /// Destroys the object once all ranks have given it.
  void retire(Retirement place, std::shared_ptr<void> object) noexcept;

  /// Frees all that every rank has retired, and the shared objects.
  void collect();

  /// An object that is made on first use, collectively, and lasts until `collect`.
  template <typename T, typename Make>
  T& shared(const std::string& key, const Make& make) {
    std::shared_ptr<void>& object = shared_[key];
    if (!object) {
      object = make();
    }
    return *static_cast<T*>(object.get());
  }

  template <typename T>
  std::vector<T> gather_all(std::span<const T> own) const {
    std::vector<T> all(own.size() * size_);
    const auto bytes = static_cast<int>(own.size_bytes());
    check_mpi(MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, handle_));
    return all;
  }

  template <typename T>
  std::vector<T> gather_each(const T& own) const {
    return gather_all(std::span<const T>(&own, 1));
  }

  bool all(bool holds) const;
  bool any(bool holds) const { return !all(!holds); }
  /// A NaN wins.
  double max(double value) const;
  double sum(double value) const;
  /// In place, by MPI_SUM or MPI_MAX.
  void reduce(std::span<double> values, MPI_Op operation) const;
  std::string broadcast(std::string text, int root) const;

 private:
  void count_threads();
  void start_nccl();
  [[noreturn]] void throw_from(int root, std::string_view operation,
                               const std::exception_ptr& error) const;
  [[noreturn]] void throw_disagreement(std::string_view operation, const Terms& terms,
                                       std::uint64_t hash) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int threads_ = 1;
  Device device_;
  std::uint64_t serials_ = 0;
  std::uint64_t next_to_free_ = 0;
  std::unique_ptr<cuda::Nccl> nccl_;
  std::map<std::string, std::shared_ptr<void>> shared_;
  std::map<std::uint64_t, std::shared_ptr<void>> retired_;
};

}  // namespace planum::distributed
