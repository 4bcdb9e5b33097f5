#include "cli/explain_sizes.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "cli/terminal.hpp"

namespace poolproof::cli {
namespace {

using detail::ConvAxis;
using detail::PlanAccess;
using std::to_string;

/// A formula in letters, then for each axis with numbers. `terms` gives what follows (n-1)s.
std::string formula_lines(const Plan& plan, const std::string& label, const std::string& letters,
                          const std::function<std::string(int, const ConvAxis&)>& terms) {
  std::string text = "  " + label + ": (n-1)s + " + letters + "\n";
  for (int i = 0; i < plan.spatial_rank(); ++i) {
    const ConvAxis& axis = PlanAccess::conv(plan).spatial(i);
    text += "    " + axis_letter(i, plan.spatial_rank()) + ": (" + to_string(axis.input) + "-1)*" +
            to_string(axis.stride) + " + " + terms(i, axis) + "\n";
  }
  return text;
}

std::string minus(Index value) { return (value < 0 ? " + " : " - ") + to_string(std::abs(value)); }

std::string dilated(const ConvAxis& axis) {
  return to_string(axis.dilation) + "*(" + to_string(axis.kernel) + "-1)";
}

/// TensorRT 5's header gives the size that its users reported. Its manual gives another.
std::string tensorrt_5_formulas(const Plan& plan) {
  const auto pads = [&](int i) {
    return minus(plan.margins(i)->begin) + minus(plan.margins(i)->end) + " = ";
  };
  return formula_lines(plan, "Its header, as users saw it", "k - pads",
                       [&](int i, const ConvAxis& axis) {
                         return to_string(axis.kernel) + pads(i) + to_string(axis.output);
                       }) +
         formula_lines(plan, "Its manual", "k + d(k-1) - pads", [&](int i, const ConvAxis& axis) {
           return to_string(axis.kernel) + " + " + dilated(axis) + pads(i) +
                  to_string(axis.output + axis.extent() - 1);
         });
}

/// "1 to 5, 7, 8", with "..." after a dozen runs.
std::string runs_text(const std::vector<Index>& sizes) {
  std::string text;
  std::size_t first = 0;
  for (int runs = 0; first < sizes.size() && runs < 12; ++runs) {
    std::size_t last = first;
    while (last + 1 < sizes.size() && sizes[last + 1] == sizes[last] + 1) ++last;
    if (last == first + 1) last = first;
    text += (first > 0 ? ", " : "") + to_string(sizes[first]);
    if (last > first) text += " to " + to_string(sizes[last]);
    first = last + 1;
  }
  return first < sizes.size() ? text + ", ..." : text;
}

bool one_node_gives(Index input, Index output) {
  return to_onnx(torch::adaptive_avg_pool1d({.output_size = output}), {1, 1, input}).ok();
}

std::string windows_text(const detail::PoolAxis& axis) {
  constexpr Index most = 8;
  std::string text;
  for (Index i = 0; i < std::min(axis.output, most); ++i) {
    const Window window = axis.window(i);
    text += " " + to_string(window.first) + ":" + to_string(window.first + window.count);
  }
  return axis.output > most ? text + " ..." : text;
}

std::string expressible_on_axis(const std::string& node, const std::string& label,
                                const detail::PoolAxis& axis) {
  constexpr Index most_tried = 4096;
  std::vector<Index> sizes[2];
  for (Index size = 1; size <= std::min(axis.input, most_tried); ++size) {
    sizes[one_node_gives(axis.input, size) ? 1 : 0].push_back(size);
  }
  const bool possible = one_node_gives(axis.input, axis.output);
  std::string text =
      wrapped(label + ": " + to_string(axis.input) + " to " + to_string(axis.output) + " reads" +
                  windows_text(axis) + ", which one " + node + (possible ? " can" : " cannot") +
                  " express.",
              2);
  const std::string range = axis.input > most_tried ? " (up to " + to_string(most_tried) + ")" : "";
  text += wrapped("Sizes that it can give" + range + ": " + runs_text(sizes[1]), 4);
  if (!sizes[0].empty()) text += wrapped("Sizes that it cannot: " + runs_text(sizes[0]), 4);
  return text;
}

}  // namespace

std::string axis_letter(int axis, int rank) {
  constexpr const char* letters[] = {"D", "H", "W"};
  return rank == 1 ? "L" : letters[3 - rank + axis];
}

std::string size_formula(const Layer& layer, const Plan& plan, const Target& target) {
  if (plan.operation() != Operation::conv_transpose || plan.doubt() == Cause::garbage) return {};
  const Result<Layer> translated = to_onnx(layer, plan.input_shape());
  if (!translated || plan.output_shape().size() != plan.input_shape().size()) return {};
  const auto& node = translated->as<onnx::ConvTranspose>();
  if (node.auto_pad != onnx::AutoPad::notset || !node.output_shape.empty()) {
    return formula_lines(plan, "Size", "d(k-1) + 1 - crops", [&](int i, const ConvAxis& axis) {
      return dilated(axis) + " + 1" + minus(plan.margins(i)->begin) + minus(plan.margins(i)->end) +
             " = " + to_string(axis.output);
    });
  }
  if (target.framework() == Framework::tensorrt && plan.evidence() == Evidence::reported) {
    return tensorrt_5_formulas(plan);
  }
  // The last term is the output_padding that takes effect, whatever the attribute says.
  return formula_lines(
      plan, "Size", "d(k-1) + 1 - pads + output_padding", [&](int i, const ConvAxis& axis) {
        const Index end = node.pads.empty() ? 0 : node.pads[plan.spatial_rank() + i];
        return dilated(axis) + " + 1" + minus(axis.begin) + minus(end) + " + " +
               to_string(end - plan.margins(i)->end) + " = " + to_string(axis.output);
      });
}

std::string expressible_sizes(const Layer& layer, const Plan& plan) {
  if (!layer.is<torch::AdaptiveAvgPool>() && !layer.is<torch::AdaptiveMaxPool>()) return {};
  const detail::PoolPlan& pool = PlanAccess::pool(plan);
  if (pool.input_plane() == 0 || pool.output_plane() == 0) return {};
  const std::string node = layer.is<torch::AdaptiveAvgPool>() ? "AveragePool" : "MaxPool";
  std::string text;
  std::string label;
  for (int i = 0; i < pool.rank; ++i) {
    const detail::PoolAxis& axis = pool.spatial(i);
    label += (label.empty() ? "" : ", ") + axis_letter(i, pool.rank);
    const bool next_is_alike = i + 1 < pool.rank && pool.spatial(i + 1).input == axis.input &&
                               pool.spatial(i + 1).output == axis.output;
    if (next_is_alike) continue;
    text += expressible_on_axis(node, label, axis);
    label.clear();
  }
  return text;
}

}  // namespace poolproof::cli
