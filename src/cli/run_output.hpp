// How `poolproof run` shows what it computed.
#pragma once

#include <string>

#include <poolproof/plan.hpp>
#include <poolproof/tensor.hpp>

namespace poolproof::cli {

/// The most values that are printed as JSON.
inline constexpr Index most_json_values = Index{1} << 27;

/// Both tensors are contiguous, and `indices` is empty unless the plan has them.
struct RunOutput {
  Layer layer;
  Target target;
  Plan plan;
  std::string backend;
  Tensor values{};
  Tensor indices{};
};

/// A summary, and with `show_values` the first and last planes.
void print_text(const RunOutput& output, bool show_values);

void print_json(const RunOutput& output);

}  // namespace poolproof::cli
