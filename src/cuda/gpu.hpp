#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "planum/launch.hpp"
#include "planum/stream.hpp"
#include "planum/system.hpp"

// The CUDA driver without CUDA's types, so that code above this folder builds without its headers.

namespace planum::cuda {

struct GpuProperties : GpuInfo {
  /// The most that one block can ask for, and what the blocks of a multiprocessor share.
  std::size_t shared_bytes_per_block = 0;
  std::size_t shared_bytes_per_multiprocessor = 0;
  std::size_t l2_bytes = 0;
};

/// A point in a stream's work.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record(const Stream& stream) = 0;
  /// Makes later work on `stream` wait for the point last recorded.
  virtual void order_before(const Stream& stream) = 0;
  /// Waits for it on the host.
  virtual void wait() = 0;
  /// Whether it has been reached, without waiting.
  virtual bool is_done() = 0;

  /// Makes later work on `then` wait for what `first` has now.
  void join(const Stream& first, const Stream& then) {
    if (first != then) {
      record(first);
      order_before(then);
    }
  }
};

struct LaunchShape {
  std::int64_t blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
};

struct KernelLimits {
  int threads = 0;
  std::size_t dynamic_shared_bytes = 0;
  /// Of each parameter. Drivers before CUDA 12.4 do not tell.
  std::optional<std::vector<std::size_t>> parameter_bytes = {};
};

/// A loaded kernel. Planum's own take one struct by value.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(const LaunchShape& shape, const void* parameters,
                      const Stream& stream) const = 0;
  /// How many blocks of this shape the whole GPU runs at once.
  virtual int resident_blocks(const LaunchShape& shape) const = 0;

  /// With the address of each argument.
  virtual void launch_with(const device::Launch& shape, void** arguments,
                           const Stream& stream) const = 0;
  virtual KernelLimits limits() const = 0;
};

/// Loaded machine code.
class Module {
 public:
  virtual ~Module() = default;
  /// Valid while the module is. The kernel may use all the shared memory that a block can have.
  /// Throws ValueError if there is none of this name.
  virtual std::unique_ptr<Kernel> kernel(const char* name) const = 0;
};

/// One GPU, in the primary context that the frameworks use too. Thread-safe. Failures throw
/// DeviceError or MemoryError. The calling thread's current context is left as it was.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const GpuProperties& properties() const = 0;

  /// Stream-ordered, from a pool. Memory asked for during a graph capture outlasts the graph.
  virtual void* allocate(std::size_t bytes, const Stream& stream) = 0;
  virtual void free(void* data, const Stream& stream) noexcept = 0;
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void free_pinned(void* data) noexcept = 0;

  /// Whether host memory is page-locked, by whomever, so that the GPU can reach it directly.
  virtual bool is_pinned(const void* data) = 0;

  /// Between any two of host, this GPU and another.
  virtual void copy(void* to, const void* from, std::size_t bytes, const Stream& stream) = 0;

  template <class T>
  void upload(void* to, const T& items, const Stream& stream) {
    if (!items.empty()) {
      copy(to, items.data(), items.size() * sizeof(items[0]), stream);
    }
  }

  virtual Stream create_stream() = 0;
  /// A stream of the library's own, for clean-up when the user's may no longer exist.
  virtual const Stream& service_stream() const = 0;
  virtual void synchronize(const Stream& stream) = 0;
  virtual bool is_capturing(const Stream& stream) = 0;
  virtual std::unique_ptr<Event> create_event() = 0;

  virtual std::unique_ptr<Module> load_module(std::string_view image) = 0;

  /// Runs `action` with this GPU's context current, as NVIDIA's libraries need.
  virtual void in_context(core::FunctionRef<void()> action) = 0;
};

/// Opens the driver on first use. Throws DeviceError, with the cure, if there is no such GPU.
/// Exported for the Python extension.
PLANUM_API Gpu& gpu(Device device);

/// The number of GPUs; throws DeviceError if there is no usable driver.
int device_count();

/// Read without creating a context, which would take memory on the GPU.
GpuProperties gpu_properties(int index);

/// Opens the driver and each vendor library. Empty in a build without CUDA's headers.
std::vector<LibraryInfo> library_infos();

}  // namespace planum::cuda
