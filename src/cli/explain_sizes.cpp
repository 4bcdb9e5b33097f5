#include "cli/explain_sizes.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "cli/terminal.hpp"

namespace poolproof::cli {
namespace {

using std::to_string;

/// One spatial axis of a plan.
struct Axis {
  Axis(const Plan& plan, int i)
      : input(spatial(plan.input_shape(), plan, i)),
        output(spatial(plan.output_shape(), plan, i)),
        kernel(plan.kernel()[i]),
        stride(plan.stride()[i]),
        dilation(plan.dilation()[i]) {}

  static Index spatial(const Shape& shape, const Plan& plan, int i) {
    return shape[shape.size() - plan.spatial_rank() + i];
  }

  Index input;
  Index output;
  Index kernel;
  Index stride;
  Index dilation;
};

/// A formula in letters, then for each axis with numbers. `terms` gives what follows (n-1)s.
std::string formula_lines(const Plan& plan, const std::string& label, const std::string& letters,
                          const std::function<std::string(int, const Axis&)>& terms) {
  std::string text = "  " + label + ": (n-1)s + " + letters + "\n";
  for (int i = 0; i < plan.spatial_rank(); ++i) {
    const Axis axis(plan, i);
    text += "    " + axis_letter(i, plan.spatial_rank()) + ": (" + to_string(axis.input) + "-1)*" +
            to_string(axis.stride) + " + " + terms(i, axis) + "\n";
  }
  return text;
}

std::string minus(Index value) { return (value < 0 ? " + " : " - ") + to_string(std::abs(value)); }

std::string dilated(const Axis& axis) {
  return to_string(axis.dilation) + "*(" + to_string(axis.kernel) + "-1)";
}

/// The formulas of a runtime whose sources disagree.
std::string reported_formulas(const Plan& plan, const RuntimeInfo& runtime) {
  std::string text;
  for (const ReportedFormula& formula : runtime.reported_formulas) {
    const bool more = formula.adds_dilation;
    text += formula_lines(
        plan, std::string(formula.source), more ? "k + d(k-1) - pads" : "k - pads",
        [&](int i, const Axis& axis) {
          return to_string(axis.kernel) + (more ? " + " + dilated(axis) : "") +
                 minus(plan.margins(i)->begin) + minus(plan.margins(i)->end) + " = " +
                 to_string(axis.output + (more ? axis.dilation * (axis.kernel - 1) : 0));
        });
  }
  return text;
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

std::string windows_text(const Plan& plan, int a) {
  const Axis axis(plan, a);
  constexpr Index most = 8;
  std::string text;
  for (Index i = 0; i < std::min(axis.output, most); ++i) {
    const Window window = *plan.window(a, i);
    text += " " + to_string(window.first) + ":" + to_string(window.first + window.count);
  }
  return axis.output > most ? text + " ..." : text;
}

std::string expressible_on_axis(const std::string& node, const std::string& label, const Plan& plan,
                                int a) {
  const Axis axis(plan, a);
  constexpr Index most_tried = 4096;
  std::vector<Index> sizes[2];
  for (Index size = 1; size <= std::min(axis.input, most_tried); ++size) {
    sizes[one_node_gives(axis.input, size) ? 1 : 0].push_back(size);
  }
  const bool possible = one_node_gives(axis.input, axis.output);
  std::string text =
      wrapped(label + ": " + to_string(axis.input) + " to " + to_string(axis.output) + " reads" +
                  windows_text(plan, a) + ", which one " + node + (possible ? " can" : " cannot") +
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
    return formula_lines(plan, "Size", "d(k-1) + 1 - crops", [&](int i, const Axis& axis) {
      return dilated(axis) + " + 1" + minus(plan.margins(i)->begin) + minus(plan.margins(i)->end) +
             " = " + to_string(axis.output);
    });
  }
  if (plan.evidence() == Evidence::reported && !runtime_info(target).reported_formulas.empty()) {
    return reported_formulas(plan, runtime_info(target));
  }
  // The last term is the output_padding that takes effect, whatever the attribute says.
  return formula_lines(
      plan, "Size", "d(k-1) + 1 - pads + output_padding", [&](int i, const Axis& axis) {
        const Index end = node.pads.empty() ? 0 : node.pads[plan.spatial_rank() + i];
        return dilated(axis) + " + 1" + minus(plan.margins(i)->begin) + minus(end) + " + " +
               to_string(end - plan.margins(i)->end) + " = " + to_string(axis.output);
      });
}

std::string expressible_sizes(const Layer& layer, const Plan& plan) {
  if (!layer.is_adaptive()) return {};
  const int rank = plan.spatial_rank();
  for (int i = 0; i < rank; ++i) {
    if (Axis(plan, i).input == 0 || Axis(plan, i).output == 0) return {};
  }
  const std::string node = layer.operation() == Operation::average_pool ? "AveragePool" : "MaxPool";
  std::string text;
  std::string label;
  for (int i = 0; i < rank; ++i) {
    const Axis axis(plan, i);
    label += (label.empty() ? "" : ", ") + axis_letter(i, rank);
    if (i + 1 < rank && Axis(plan, i + 1).input == axis.input &&
        Axis(plan, i + 1).output == axis.output)
      continue;
    text += expressible_on_axis(node, label, plan, i);
    label.clear();
  }
  return text;
}

}  // namespace poolproof::cli
