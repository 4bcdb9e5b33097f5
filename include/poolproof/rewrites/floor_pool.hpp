// Rewrites around one pooling node in floor mode with explicit pads, on which all conventions
// agree.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <poolproof/rewrites/inner_pool.hpp>
#include <poolproof/rewrites/nan_guard.hpp>
#include <poolproof/rewrites/pool_geometry.hpp>

namespace poolproof::detail::rewrites {

/// The attributes that AveragePool and MaxPool share, behind a `border` that is already there.
template <class Pool>
Pool floor_pool(const PoolGeometry& geometry, const Dims& border = {}) {
  Pool node;
  for (const AxisGeometry& axis : geometry.axes) {
    node.kernel_shape.push_back(axis.windows.kernel);
    node.strides.push_back(axis.windows.stride);
    node.dilations.push_back(axis.windows.dilation);
    node.pads.push_back(axis.pads.begin);
  }
  for (const AxisGeometry& axis : geometry.axes) node.pads.push_back(axis.pads.end);
  for (int i = 0; i < border.size(); ++i) node.pads[i] -= border[i];
  if (all_equal(node.dilations, 1)) node.dilations = {};
  return node;
}

inline Status check_sliding(const PoolGeometry& geometry) {
  if (!geometry.any([](const AxisGeometry& axis) { return axis.windows.adaptive; })) return {};
  return no_rewrite("layer", "no fixed kernel and stride give these windows");
}

inline double shrink(const PoolGeometry& geometry) {
  double product = 1;
  for (const AxisGeometry& axis : geometry.axes) product *= axis.shrink();
  return product;
}

/// A runtime whose maximum starts at the type's lowest value gives no index for a window that holds
/// nothing else, such as zeros in uint8. Among float32 values, no 8-bit integer is the lowest.
inline bool may_lose_indices(const Problem& problem) {
  return problem.has_indices() && !is_floating(problem.options.dtype);
}

/// The begins, then the ends, of some margins of each axis.
template <class Which>
Dims border_of(const PoolGeometry& geometry, const Which& margins) {
  Dims border;
  for (const Index Margins::* side : {&Margins::begin, &Margins::end}) {
    for (const AxisGeometry& axis : geometry.axes) border.push_back(margins(axis).*side);
  }
  return border;
}

inline Error has_no_padding() { return no_rewrite("layer", "it has no padding to make real"); }

/// With `real_pads`, the padding is made input that holds -infinity.
inline Result<Rewrite> floor_max_pool(const Problem& problem, const PoolGeometry& geometry,
                                      bool guarded, bool real_pads) {
  POOLPROOF_TRY(check_sliding(geometry));
  Dims border;
  if (real_pads) {
    border = border_of(geometry, [](const AxisGeometry& axis) { return axis.pads; });
    if (all_equal(border, 0)) return has_no_padding();
    if (problem.has_indices() || !is_floating(problem.options.dtype) ||
        geometry.any([](const AxisGeometry& axis) { return axis.may_be_empty; }))
      return no_rewrite("layer", "cells of -infinity cannot stand for its padding");
  }
  auto node = floor_pool<onnx::MaxPool>(geometry, border);
  node.indices = problem.has_indices();
  if (problem.layer.is<onnx::MaxPool>()) {
    node.storage_order = problem.layer.as<onnx::MaxPool>().storage_order;
  }
  if (guarded && node.indices) return no_rewrite("layer", "MaxPool's indices pass over NaN");
  const bool widen =
      guarded || may_lose_indices(problem) || problem.options.dtype == DType::bfloat16;
  Draft draft(problem, widen);
  const auto inner = InnerPool<onnx::MaxPool>::make(node, padded(problem.input, border),
                                                    problem.targets, draft.graph.dtype());
  POOLPROOF_TRY(inner);
  draft.restore_zero_pad();

  const std::string description =
      real_pads ? "The padding is made real cells that cannot win, for a MaxPool without pads"
                : inner->description();
  const auto pool = [&](const Value& x) {
    return inner->add_to(draft.graph, add_border(draft.graph, x, border, true), shrink(geometry));
  };
  if (!node.indices) {
    return finish_maximum(draft, guarded, real_pads ? "padded_input" : "explicit_pads", description,
                          [&](const Value& x) { return pool(x)[0]; });
  }
  std::vector<Value> results = pool(draft.x);
  number_indices_as_layer(draft, problem, results);
  const bool exact = !is_floating(problem.options.dtype);
  return draft.finish(results, "explicit_pads", description + ".",
                      exact ? Exactness::bit_identical : Exactness::finite_only);
}

/// How the AveragePool inside a rewrite treats the padding.
enum class Counting : std::uint8_t {
  input,        ///< It counts the input alone.
  all_pads,     ///< It counts all of its own pads.
  zero_border,  ///< The cells that must count are made real zeros first.
  no_pads,      ///< All of the padding is.
};

inline Margins counted_by(Counting counting, const AxisGeometry& axis, Divisor divisor) {
  if (counting == Counting::input) return {};
  return counting != Counting::zero_border || divisor == Divisor::fixed ? axis.pads : axis.counted;
}

/// The taps of window `i` that lie within the input and `margins`.
inline double taps_within(const AxisGeometry& axis, Index i, Margins margins) {
  PoolAxis widened = axis.windows;
  widened.input += margins.begin + margins.end;
  widened.pad_begin -= margins.begin;
  widened.limit = no_limit;
  return static_cast<double>(widened.window(i).count);
}

/// Along one axis, the factors that turn averages over `counted` into the expected ones. A single
/// factor stands for every output.
inline Result<std::vector<double>> factors(const AxisGeometry& axis, Margins counted, bool fixed) {
  if (!fixed && counted == axis.counted) return std::vector{1.0};
  if (fixed && counted == axis.pads) return std::vector{static_cast<double>(axis.windows.kernel)};
  if (axis.dynamic) return no_rewrite("input", "the divisors depend on a dynamic size");
  if (axis.windows.output > max_rewrite_constants) return Builder::too_large();
  std::vector<double> values;
  for (Index i = 0; i < axis.windows.output; ++i) {
    const double expected = fixed ? 1 : taps_within(axis, i, axis.counted);
    if (expected == 0) return no_rewrite("layer", "a window has nothing to divide by");
    values.push_back(taps_within(axis, i, counted) / expected);
  }
  if (std::count(values.begin(), values.end(), values[0]) == std::ssize(values)) values.resize(1);
  return values;
}

/// One constant for each axis whose factors vary, with the common factor folded into the first.
struct Scale {
  Shape shape;
  std::vector<double> factors;
};

inline Result<std::vector<Scale>> scales_for(const PoolGeometry& geometry, Counting counting) {
  const bool fixed = geometry.divisor == Divisor::fixed;
  const int rank = static_cast<int>(geometry.axes.size());
  double common = 1;
  std::vector<Scale> scales;
  int i = 0;
  for (const AxisGeometry& axis : geometry.axes) {
    const auto values = factors(axis, counted_by(counting, axis, geometry.divisor), fixed);
    POOLPROOF_TRY(values);
    if (values->size() == 1) {
      common *= values->front();
    } else {
      scales.push_back({along_axis(axis.windows.output, i, rank), *values});
    }
    ++i;
  }
  if (fixed) common /= static_cast<double>(geometry.fixed_divisor);
  if (common == 1) return scales;
  if (scales.empty()) scales.push_back({{}, {1}});
  for (double& factor : scales[0].factors) factor *= common;
  return scales;
}

/// Whether `node`, on the input with `border` added, gives the expected bits.
inline bool keeps_bits(const Problem& problem, const Layer& node, const Dims& border, DType dtype) {
  return problem.everywhere([&](const Plan& expected) {
    const Shape input = padded({expected.input_shape(), expected.input_shape()}, border).min;
    return sums_in_order(expected) && divides_once(expected) &&
           holds_on_targets(node, input, problem.targets, dtype, sums_in_order);
  });
}

/// The zeros to put around the input, and the node that follows them.
inline std::pair<Dims, onnx::AveragePool> bordered_pool(const PoolGeometry& geometry,
                                                        Counting counting) {
  Dims border;
  if (counting == Counting::zero_border || counting == Counting::no_pads) {
    border = border_of(geometry, [&](const AxisGeometry& axis) {
      return counted_by(counting, axis, geometry.divisor);
    });
  }
  auto node = floor_pool<onnx::AveragePool>(geometry, border);
  node.count_include_pad = counting == Counting::all_pads ? 1 : 0;
  return {border, node};
}

inline Result<Rewrite> floor_average_pool(const Problem& problem, const PoolGeometry& geometry,
                                          Counting counting) {
  POOLPROOF_TRY(check_sliding(geometry));
  const Result<std::vector<Scale>> scales = scales_for(geometry, counting);
  POOLPROOF_TRY(scales);
  const auto [border, node] = bordered_pool(geometry, counting);
  if (counting == Counting::no_pads && all_equal(border, 0)) return has_no_padding();

  Draft draft(problem, !scales->empty() || problem.options.dtype == DType::bfloat16);
  Builder& graph = draft.graph;
  const auto inner = InnerPool<onnx::AveragePool>::make(node, padded(problem.input, border),
                                                        problem.targets, graph.dtype());
  POOLPROOF_TRY(inner);
  draft.restore_zero_pad();
  Value y = inner->add_to(graph, add_border(graph, draft.x, border), shrink(geometry))[0];
  for (const Scale& scale : *scales) {
    y = graph.node("Mul", {y, graph.reals(scale.shape, scale.factors)});
  }

  const bool exact = scales->empty() && keeps_bits(problem, node, border, graph.dtype());
  const Exactness exactness = exact ? Exactness::bit_identical : Exactness::rounding;
  const std::string pool = inner->description();
  const std::string ending = scales->empty() ? "." : ", then a factor that corrects the divisor.";
  if (counting == Counting::no_pads) {
    return draft.finish({y}, "padded_input",
                        "The padding is made real zeros, for an AveragePool without pads" + ending,
                        exactness);
  }
  if (!all_equal(border, 0)) {
    return draft.finish({y}, "zero_border",
                        "The padding that counts is made real zeros, and AveragePool in floor "
                        "mode counts only what it reads" +
                            ending,
                        exactness);
  }
  return draft.finish({y}, scales->empty() ? "explicit_pads" : "rescaled_pool", pool + ending,
                      exactness);
}

}  // namespace poolproof::detail::rewrites
