// Checks anyone's kernel, and then times it beside poolproof's and the memory floor.
// Link `poolproof::bench`.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <poolproof/conformance.hpp>

namespace poolproof::bench {

using conformance::Case;

/// A case's tensors in the device's memory. Each starts on a cache line, and stays where it is for
/// as long as the `Call` lives. Those that the layer lacks are absent.
struct Buffers {
  ConstView input;
  ConstView weight;
  ConstView bias;
  View indices;  ///< Max pooling writes them, and unpooling reads them.
  View output;   ///< It has the shape of the case's plan.
};

/// Computes the output once. This alone is timed.
using Call = std::function<void()>;

/// Sets up one case, which is not timed. An empty `Call` declines the case, and a `std::exception`
/// fails it.
using Kernel = std::function<Call(const Case&, const Buffers&)>;

/// Where kernels run, and how they are timed there.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Result<std::shared_ptr<void>> allocate(std::size_t bytes) = 0;

  /// From the host or to it, after all earlier work.
  virtual Status copy(const void* from, void* to, std::size_t bytes) = 0;

  /// How long the work of one call takes.
  [[nodiscard]] virtual Result<double> seconds(const Call& call) = 0;

  /// Runs poolproof's own kernel.
  virtual Status run(const Plan& plan, const Buffers& buffers) = 0;

  /// Ways of moving the bytes of the input and the output, and doing nothing else. At least one.
  [[nodiscard]] virtual Result<std::vector<Call>> floors(const Buffers& buffers) = 0;

  /// The most operations a second of the kind that the plan needs, if that can be measured.
  [[nodiscard]] virtual std::optional<double> peak(const Plan& plan) = 0;
};

/// poolproof's kernels get up to `threads` threads, and the peak is that of so many cores. The
/// floor has one.
[[nodiscard]] std::shared_ptr<Device> cpu_device(int threads = 1);

/// The current CUDA device; link `poolproof::bench_cuda`. A call must queue its work on the default
/// stream, where events time it.
[[nodiscard]] Result<std::shared_ptr<Device>> cuda_device();

struct Options {
  Promise promise = Promise::rounding;  ///< What answers are held to: `bits` or `rounding`.
  double seconds = 0.3;                 ///< About how long each case is measured.
  std::shared_ptr<Device> device = cpu_device();
  bool compare = true;           ///< Whether poolproof's kernel is timed too.
  std::string label = "kernel";  ///< What reports call the kernel.
  std::function<void(Index done, Index total)> progress{};  ///< Called after each case.
};

/// One case, checked and ready to be timed. Its calls keep their buffers alive.
struct Trial {
  conformance::Grade grade;
  /// All three are empty if the kernel was wrong or declined. `ours` is also empty without
  /// `Options::compare`, and where poolproof has no kernel on the device.
  Call theirs{};
  Call ours{};
  Call floor{};
  /// Grades one more call, which shows a kernel that is right only at first.
  std::function<conformance::Grade()> recheck{};
};

/// It fails if the device does, and not if the kernel does.
[[nodiscard]] Result<Trial> prepare(const Kernel& kernel, const Case& test_case,
                                    const Options& options = {});

/// The result of one case. Each time is that of the shortest call, and is absent if there was none.
struct Timing {
  conformance::Grade grade;
  std::optional<double> seconds{};
  std::optional<double> poolproof_seconds{};
  std::optional<double> floor_seconds{};
  /// Only where arithmetic outweighs memory: a multiplication and an addition for each product of
  /// ConvTranspose, and one operation for each tap of a wide window.
  std::optional<double> operations{};
  std::optional<double> peak{};  ///< Such operations a second.
};

class Report {
 public:
  Report(std::string label, std::string device, std::vector<Timing> timings);

  /// Whether no answer was wrong, and some case was timed.
  [[nodiscard]] bool ok() const;
  [[nodiscard]] const std::vector<Timing>& timings() const { return timings_; }

  /// poolproof's time over the kernel's, as a geometric mean over the cases that both ran.
  [[nodiscard]] std::optional<double> speedup() const;

  [[nodiscard]] std::string text() const;  ///< A table.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string svg() const;  ///< A bar chart.

 private:
  std::string label_;
  std::string device_;
  std::vector<Timing> timings_;
};

/// The layers of real networks that poolproof's own figures are measured on, as far as `claim` has
/// them in this format. Their names are those of the manual, such as "resnet-stem".
[[nodiscard]] Result<std::vector<Case>> workloads(const Target& claim = Target(),
                                                  Format format = {});

/// Checks the kernel on each case, lets it, poolproof's kernel and the floor take turns, and checks
/// it again. A wrong answer gets no time.
[[nodiscard]] Result<Report> run(const Kernel& kernel, const std::vector<Case>& cases,
                                 const Options& options = {});

/// poolproof's own kernels on a device.
[[nodiscard]] Kernel own_kernel(std::shared_ptr<Device> device = cpu_device());

/// The same kernel for the conformance suite. It takes its sizes from the plan, so only its values
/// are tested, and it is given no case that has none.
[[nodiscard]] conformance::Kernel conformance_kernel(Kernel kernel,
                                                     std::shared_ptr<Device> device = cpu_device());

}  // namespace poolproof::bench

#endif
