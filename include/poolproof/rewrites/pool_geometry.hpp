// The expected windows of a pooling layer, in a form that holds at every size of the range.
#pragma once

#include <vector>

#include <poolproof/rewrites/problem.hpp>

namespace poolproof::detail::rewrites {

struct AxisGeometry {
  /// At one size of the range. It is adaptive only where no sliding kernel has these windows.
  PoolAxis windows;
  bool dynamic = false;
  bool may_be_empty = false;  ///< Whether some window holds no input at some size.
  Margins pads{};             ///< With these, the floor formula gives the expected output size.
  Margins counted{};          ///< The part of `pads` that counts toward the expected divisor.

  /// Each output is the input cell of the same number.
  [[nodiscard]] bool is_identity() const {
    return !windows.adaptive && windows.kernel == 1 && windows.stride == 1 && pads == Margins{};
  }

  /// One window is the whole axis.
  [[nodiscard]] bool is_whole() const {
    if (windows.adaptive || windows.output != 1) return windows.adaptive && windows.output == 1;
    return !dynamic && windows.window(0).count == windows.input;
  }

  /// Outputs per input, and taps per window. A dynamic axis is taken to be long.
  [[nodiscard]] double shrink() const {
    if (dynamic && !windows.adaptive) return 1 / static_cast<double>(windows.stride);
    return static_cast<double>(windows.output) / static_cast<double>(typical_size());
  }
  [[nodiscard]] double taps() const {
    const Index size = typical_size();
    return static_cast<double>(windows.adaptive ? (size + 2 * windows.output - 2) / windows.output
                                                : windows.kernel);
  }

 private:
  [[nodiscard]] Index typical_size() const {
    constexpr Index taps_per_window = 8;
    return dynamic ? max(windows.input, taps_per_window * windows.output) : windows.input;
  }
};

struct PoolGeometry {
  std::vector<AxisGeometry> axes;
  Divisor divisor = Divisor::real_taps;
  Index fixed_divisor = 1;

  template <class Predicate>
  [[nodiscard]] bool any(const Predicate& holds) const {
    return std::any_of(axes.begin(), axes.end(), holds);
  }
};

inline Error depends_on_size(int axis) {
  return no_rewrite("input", "the padding of axis ", axis + 2,
                    " depends on its size, which is dynamic; give a fixed size");
}

/// The end pads with which the floor formula gives a wanted output size at several input sizes.
class EndPads {
 public:
  void require(const Slide& slide, Index outputs) {
    const Index reach = (outputs - 1) * slide.stride + slide.extent() - slide.pads.begin;
    least_ = max(least_, reach - slide.input);
    most_ = min(most_, reach - slide.input + slide.stride - 1);
  }

  [[nodiscard]] bool exists() const { return least_ <= most_; }

  /// `preferred` if it will do, or else the smallest.
  [[nodiscard]] Index choose(Index preferred) const {
    return preferred >= least_ && preferred <= most_ ? preferred : least_;
  }

 private:
  Index least_ = 0;
  Index most_ = no_limit;
};

/// Whether an adaptive layer leaves this axis as it is, whatever its size.
inline bool keeps_size(const Layer& layer, int axis) {
  return requested_size(layer, axis, layer.spatial_rank()) == torch::none;
}

inline Result<AxisGeometry> axis_geometry(const Problem& problem, int i) {
  const auto windows_in = [&](const Plan& plan) { return PlanAccess::pool(plan).spatial(i); };
  AxisGeometry axis{windows_in(problem.expected.front()), problem.is_dynamic(i + 2)};
  PoolAxis& w = axis.windows;
  if (w.adaptive && keeps_size(problem.layer, i)) {
    w = {.input = w.input, .output = w.input};
    return axis;
  }
  if (problem.norm && problem.layer.is_global()) w = {.input = w.input, .adaptive = true};
  // One cell spread over many outputs is a sliding kernel too, but one that is nearly all padding.
  if (!axis.dynamic && as_sliding(w).pad_begin <= max_dynamic_pool_pads) w = as_sliding(w);
  if (w.adaptive) return axis;

  const Index declared_end = w.limit - w.input;
  EndPads end;
  for (const Plan& plan : problem.expected) {
    const PoolAxis here = as_sliding(windows_in(plan));
    if (here.kernel != w.kernel || here.pad_begin != w.pad_begin ||
        here.limit - here.input != declared_end) {
      return depends_on_size(i);
    }
    end.require({here.input, w.kernel, w.stride, w.dilation, {w.pad_begin}}, here.output);
    axis.may_be_empty = axis.may_be_empty || find_empty_window(here) >= 0;
  }
  if (!end.exists()) return depends_on_size(i);
  axis.pads = {w.pad_begin, end.choose(declared_end)};
  if (PlanAccess::pool(problem.expected.front()).divisor == Divisor::padded_taps) {
    axis.counted = {w.pad_begin, min(declared_end, axis.pads.end)};
  }
  return axis;
}

inline Result<PoolGeometry> pool_geometry(const Problem& problem) {
  for (const Plan& plan : problem.expected) {
    // The maximum of nothing is -infinity, as in PyTorch, also where the specification is silent.
    const bool open =
        plan.doubt() == Cause::empty_window || PlanAccess::pool(plan).empty == Empty::nan;
    const bool undefined = problem.is_maximum() ? plan.has_indices() : open;
    if (undefined && has_empty_window(PlanAccess::pool(plan))) {
      return no_rewrite("layer", "on input ", plan.input_shape(),
                        " a window holds no input, and its result is not defined");
    }
  }
  const PoolPlan& pool = PlanAccess::pool(problem.expected.front());
  // A norm that does not scale takes the sum itself.
  const bool sums = pool.reduction == Reduction::norm && !pool.scales && pool.extreme == 0;
  PoolGeometry geometry{{}, sums ? Divisor::fixed : pool.divisor, pool.fixed_divisor};
  for (int i = 0; i < problem.rank(); ++i) {
    const Result<AxisGeometry> axis = axis_geometry(problem, i);
    POOLPROOF_TRY(axis);
    geometry.axes.push_back(*axis);
  }
  return geometry;
}

/// The shape that lets one value per output of spatial axis `i` broadcast over the output.
inline Shape along_axis(Index outputs, int i, int rank) {
  Shape shape = Dims::repeat(rank - i, 1);
  shape[0] = outputs;
  return shape;
}

}  // namespace poolproof::detail::rewrites
