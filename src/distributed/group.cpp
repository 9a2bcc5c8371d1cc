#include "distributed/group.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/log.hpp"

namespace planum::distributed {

void check_mpi(int status) {
  if (status != MPI_SUCCESS) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    core::fail<Error>("distributed", "MPI failed: {}", text.data());
  }
}

Group::Group(MPI_Comm given, const CommunicatorOptions& options) : device_(options.device) {
  check_mpi(MPI_Comm_dup(given, &handle_));
  try {
    check_mpi(MPI_Comm_rank(handle_, &rank_));
    check_mpi(MPI_Comm_size(handle_, &size_));
    agree("initialize", [&](Terms& terms) {
      terms.add("the device", device_.is_cpu() ? "the host" : "a GPU");
      terms.add("the use of NCCL", options.allows_nccl);
      if (device_.is_cuda()) {
        cuda::gpu(device_);
      }
    });
    count_threads();
    if (device_.is_cuda() && options.allows_nccl) {
      start_nccl();
    }
  } catch (...) {
    MPI_Comm_free(&handle_);
    throw;
  }
}

// Ranks drop their last references at different times, so nothing here may wait for another.
Group::~Group() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  const bool can_free_shared = is_finalized == 0 && !nccl_;
  if (!retired_.empty() || (!shared_.empty() && !can_free_shared)) {
    struct Abandoned {
      decltype(shared_) shared;
      decltype(retired_) retired;
      Abandoned* next;
    };
    static thread_local Abandoned* abandoned = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): to free them would hang the others.
    abandoned = new Abandoned{std::move(shared_), std::move(retired_), abandoned};
  }
  shared_.clear();
  if (is_finalized == 0) {
    MPI_Comm_free(&handle_);
  }
}

void Group::collect() {
  together("collect", [] {});
  next_to_free_ = 0;
  // Each agreement frees an object or passes over one, and starts again after the last.
  do {
    together("collect", [] {});
  } while (next_to_free_ != 0);
  shared_.clear();
}

void Group::count_threads() {
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof(own), &own);
  std::array<int, CPU_SETSIZE> users{};
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    users.at(core) = CPU_ISSET(core, &own) ? 1 : 0;
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine));
  check_mpi(MPI_Comm_free(&machine));
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    share += CPU_ISSET(core, &own) ? 1.0 / users.at(core) : 0;
  }
  threads_ = std::max(1, static_cast<int>(share + 1e-6));
}

void Group::start_nccl() {
  const core::Log log("initialize");
  std::array<char, 16> identity{};
  try {
    together("initialize", [&] { identity = cuda::Nccl::identity(device_); });
    std::vector identities = gather_each(identity);
    std::ranges::sort(identities);
    if (std::ranges::adjacent_find(identities) != identities.end()) {
      log(LogLevel::info, "ranks share a GPU, so its arrays go through the host");
      return;
    }
    cuda::Nccl::Key key{};
    together("initialize", [&] { key = rank_ == 0 ? cuda::Nccl::make_key() : key; });
    check_mpi(MPI_Bcast(key.data(), sizeof(key), MPI_BYTE, 0, handle_));
    together("initialize",
             [&] { nccl_ = std::make_unique<cuda::Nccl>(device_, key, rank_, size_); });
  } catch (const DeviceError& error) {
    nccl_.reset();
    log(LogLevel::warning, "GPU arrays go through the host: {}", error.what());
  }
}

Group::Retirement Group::prepare_retirement(std::uint64_t serial) {
  decltype(retired_) one{{serial, nullptr}};
  return one.extract(serial);
}

void Group::retire(Retirement place, std::shared_ptr<void> object) noexcept {
  place.mapped() = std::move(object);
  retired_.insert(std::move(place));
}

bool Group::all(bool holds) const {
  int value = holds ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MIN, handle_));
  return value != 0;
}

double Group::max(double value) const {
  std::array values = {std::isnan(value) ? 0 : value, std::isnan(value) ? 1.0 : 0.0};
  reduce(values, MPI_MAX);
  return values[1] != 0 ? std::numeric_limits<double>::quiet_NaN() : values[0];
}

double Group::sum(double value) const {
  reduce({&value, 1}, MPI_SUM);
  return value;
}

void Group::reduce(std::span<double> values, MPI_Op operation) const {
  constexpr std::size_t most = std::size_t{1} << 27;
  for (std::size_t done = 0; done < values.size(); done += most) {
    const auto count = static_cast<int>(std::min(most, values.size() - done));
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &values[done], count, MPI_DOUBLE, operation, handle_));
  }
}

std::string Group::broadcast(std::string text, int root) const {
  auto length = static_cast<int>(text.size());
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, root, handle_));
  text.resize(length);
  check_mpi(MPI_Bcast(text.data(), length, MPI_CHAR, root, handle_));
  return text;
}

}  // namespace planum::distributed
