// The layers and shapes that the benchmarks time.
#pragma once

#include <span>

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>

namespace poolproof::bench {

struct Workload {
  const char* name;
  const char* layer;  ///< A call of `torch.nn.functional`, without its tensors.
  Shape input;
  Shape weight{};
};

std::span<const Workload> all_workloads();

/// PyTorch's plan, with the batch multiplied by `scale`.
Result<Plan> plan_of(const Workload& workload, Layout layout, Index scale = 1,
                     DType dtype = DType::float32);

}  // namespace poolproof::bench
