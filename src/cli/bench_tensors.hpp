// A plan's tensors, filled for timing.
#pragma once

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/tensor.hpp>

namespace poolproof::cli {

/// Inputs hold small integers, so ConvTranspose's sums are exact too. Tensors start on a cache
/// line, as the frameworks' do.
class BenchTensors {
 public:
  [[nodiscard]] static Result<BenchTensors> make(const Plan& plan);

  /// Runs the tuned kernels.
  Status run(int threads);
  Status run_reference();

  [[nodiscard]] ConstView input() const { return input_.view; }
  [[nodiscard]] View output() const { return output_.view; }
  [[nodiscard]] View indices() const { return indices_.view; }

 private:
  struct Aligned {
    Tensor memory;
    View view;

    Status allocate(const Shape& shape, DType dtype);
  };

  explicit BenchTensors(const Plan& plan) : plan_(plan) {}

  Plan plan_;
  Aligned input_;
  Aligned weight_;
  Aligned output_;
  Aligned indices_;
};

}  // namespace poolproof::cli
