// A plan's tensors on a device.
#pragma once

#include <memory>
#include <vector>

#include <poolproof/bench.hpp>

namespace poolproof::bench {

/// Copies share the memory.
class Workspace {
 public:
  /// With the operands of a case.
  [[nodiscard]] static Result<Workspace> of(const Case& test_case, std::shared_ptr<Device> device);

  /// In host memory, with small integers, so that ConvTranspose's sums are exact too. It takes no
  /// more memory than the tensors themselves.
  [[nodiscard]] static Result<Workspace> of(const Plan& plan);

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

  /// Fills the outputs with garbage, makes the call, and fetches them.
  [[nodiscard]] Result<conformance::Answer> answer(const Call& call) const;

 private:
  Workspace(const Plan& plan, std::shared_ptr<Device> device)
      : plan_(plan), device_(std::move(device)) {}

  Result<View> allocate(const Shape& shape, DType dtype);
  Status allocate_outputs();

  Plan plan_;
  std::shared_ptr<Device> device_;
  std::vector<std::shared_ptr<void>> memory_;
  Buffers buffers_;
};

Status run_reference(const Plan& plan, const Buffers& buffers);

}  // namespace poolproof::bench
