#include "cli/explain_cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <poolproof/reference.hpp>
#include <poolproof/text.hpp>

#include "cli/grid.hpp"
#include "cli/terminal.hpp"
#include "support/budget.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

/// Depth, height and width.
using Position = std::array<Index, 3>;

bool is_quick(const Plan& plan) {
  return support::byte_count(plan) <= 1 << 25 && support::tap_count(plan) <= 1 << 26;
}

/// The last three entries, with `filler` for the axes that a plan of lower rank lacks.
Position right_aligned(const Dims& values, int rank, Index filler) {
  Position position = {filler, filler, filler};
  std::copy(values.end() - rank, values.end(), position.end() - rank);
  return position;
}

/// One side's output.
struct Side {
  Plan plan;
  Position sizes;
  Tensor values;

  [[nodiscard]] bool has(const Position& at) const {
    return at[0] < sizes[0] && at[1] < sizes[1] && at[2] < sizes[2];
  }
  [[nodiscard]] double value(const Position& at) const {
    return support::element_at(values, (at[0] * sizes[1] + at[1]) * sizes[2] + at[2]);
  }
  [[nodiscard]] Plane slice(Index depth) const {
    return {values, depth * sizes[1] * sizes[2], depth < sizes[0] ? sizes[1] : 0, sizes[2]};
  }
};

Result<Side> compute(const Plan& plan) {
  const DType dtype = plan.format().dtype;
  const Result<Tensor> input = support::counting_tensor(plan.input_shape(), dtype);
  POOLPROOF_TRY(input);
  Result<Tensor> output = Tensor::zeros(plan.output_shape(), plan.format());
  POOLPROOF_TRY(output);
  if (is_pooling(plan.operation())) {
    POOLPROOF_TRY(reference::pool(plan, *input, *output));
  } else {
    const Result<Tensor> weight = support::counting_tensor(plan.weight_shape(), dtype);
    POOLPROOF_TRY(weight);
    POOLPROOF_TRY(reference::conv_transpose(plan, *input, *weight, {}, *output));
  }
  return Side{plan, right_aligned(plan.output_shape(), plan.spatial_rank(), 1), *std::move(output)};
}

/// Whether a cell differs by more than rounding, or is on one side only.
bool differs(const Side& a, const Side& b, const Position& at) {
  if (!a.has(at) || !b.has(at)) return a.has(at) != b.has(at);
  if (a.value(at) == b.value(at) || (std::isnan(a.value(at)) && std::isnan(b.value(at))))
    return false;
  if (a.plan.operation() == Operation::lp_pool)
    return !(std::abs(a.value(at) - b.value(at)) <= 0.01 * std::abs(a.value(at)));
  if (!is_pooling(a.plan.operation())) return true;
  Dims position;
  for (auto size = at.end() - a.plan.spatial_rank(); size != at.end(); ++size) {
    const Window x = *a.plan.window(position.size(), *size);
    const Window y = *b.plan.window(position.size(), *size);
    if (x.count == 0 || x.count != y.count || x.first != y.first ||
        (x.count > 1 && x.step != y.step))
      return true;
    position.push_back(*size);
  }
  return a.plan.divisor(position) != b.plan.divisor(position);
}

struct Tally {
  Position sizes{};  ///< Enough for both sides.
  Index cells = 0;
  Index differing = 0;
  Position last{};  ///< The last cell that differs.
};

Tally count_differences(const Side& a, const Side& b) {
  Tally tally;
  for (std::size_t i = 0; i < 3; ++i) tally.sizes[i] = std::max(a.sizes[i], b.sizes[i]);
  Position at{};
  for (at[0] = 0; at[0] < tally.sizes[0]; ++at[0]) {
    for (at[1] = 0; at[1] < tally.sizes[1]; ++at[1]) {
      for (at[2] = 0; at[2] < tally.sizes[2]; ++at[2]) {
        if (a.has(at) || b.has(at)) ++tally.cells;
        if (!differs(a, b, at)) continue;
        ++tally.differing;
        tally.last = at;
      }
    }
  }
  return tally;
}

std::string caption(const Comparison& comparison, const Tally& tally) {
  const Plan& plan = comparison.expected();
  std::string text = "On 1, 2, 3, ..., " + std::to_string(tally.differing) + " of the " +
                     std::to_string(tally.cells) + " cells ";
  const Shape shape = plan.output_shape();
  const bool many_planes = std::any_of(shape.begin(), shape.end() - plan.spatial_rank(),
                                       [](Index size) { return size > 1; });
  if (many_planes) text += "of the first channel ";
  text += tally.differing == 1 ? "differs" : "differ";
  if (comparison.verdict() == Verdict::shape) text += " or exist on one side only";
  if (tally.sizes[0] > 1) return text + " (*); at depth " + std::to_string(tally.last[0]) + ":";
  return text + " (*):";
}

}  // namespace

std::string differing_cells(const Comparison& comparison, const std::string& here,
                            const std::string& there) {
  if (!is_wrong_answer(comparison.verdict())) return {};
  // Counting up in one plane would show no sign, index, bias or later image.
  if (cause_info(comparison.cause()).beyond_windows ||
      comparison.expected().operation() == Operation::max_unpool)
    return {};
  const Plan expected = comparison.expected().first_image();
  const Plan actual = comparison.actual()->first_image();
  if (!expected.has_values() || !actual.has_values()) return {};
  if (!is_quick(expected) || !is_quick(actual)) {
    return wrapped("The tensors are too large to list values here; `poolproof run` computes them.",
                   2);
  }
  const Result<Side> a = compute(expected);
  const Result<Side> b = compute(actual);
  if (!a || !b) return wrapped((a ? b : a).error().message(), 2);
  const Tally tally = count_differences(*a, *b);
  if (tally.differing == 0) return wrapped("On 1, 2, 3, ... the values happen to agree.", 2);

  const Index depth = tally.last[0];
  const std::vector<Index> rows = shown_positions(tally.sizes[1], 6, tally.last[1]);
  const std::vector<Index> columns = shown_positions(tally.sizes[2], 4, tally.last[2]);
  const auto marked = [&](Index row, Index column) {
    return differs(*a, *b, {depth, row, column});
  };
  return wrapped(caption(comparison, tally), 2) +
         side_by_side({grid(here, a->slice(depth), rows, columns, marked),
                       grid(there, b->slice(depth), rows, columns, marked)},
                      4);
}

}  // namespace poolproof::cli
