// A plan: what one layer computes on one input shape under one convention.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <optional>
#include <variant>

#include <poolproof/cause.hpp>
#include <poolproof/core/conv_plan.hpp>
#include <poolproof/core/pool_difference.hpp>
#include <poolproof/core/pool_plan.hpp>
#include <poolproof/core/provenance.hpp>
#include <poolproof/core/unpool_plan.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof {

/// What a plan divides a window's sum by. Later releases add to the end.
enum class Division : std::uint8_t {
  none,          ///< It is no average, or an Lp pool that takes the sum as it is.
  input_cells,   ///< The window's cells that lie in the input.
  padded_cells,  ///< Those that lie in the input or its padding. Overhang does not count.
  whole_kernel,  ///< All of the kernel's cells, overhang included.
  fixed,         ///< One number for every window, as with `divisor_override`.
};

/// The enumerator's spelling, such as "whole_kernel".
[[nodiscard]] constexpr std::string_view name(Division division) {
  switch (division) {
    case Division::none:
      return "none";
    case Division::input_cells:
      return "input_cells";
    case Division::padded_cells:
      return "padded_cells";
    case Division::whole_kernel:
      return "whole_kernel";
    case Division::fixed:
      return "fixed";
  }
  return {};
}

namespace detail {
struct PlanAccess;
}

/// A small, trivially copyable value from which kernels compute and comparisons decide.
/// `plan()` in `<poolproof/rules.hpp>` makes one. Axes are spatial axes, counted from 0.
class Plan {
 public:
  [[nodiscard]] constexpr Operation operation() const {
    if (is_unpool()) return Operation::max_unpool;
    if (is_conv()) return conv().transposed ? Operation::conv_transpose : Operation::conv;
    switch (pool().reduction) {
      case detail::Reduction::maximum:
        return Operation::max_pool;
      case detail::Reduction::norm:
        return Operation::lp_pool;
      case detail::Reduction::average:
        break;
    }
    return Operation::average_pool;
  }

  [[nodiscard]] constexpr int spatial_rank() const {
    return is_pool() ? pool().rank : is_conv() ? conv().rank : unpool().rank;
  }
  [[nodiscard]] constexpr Format format() const {
    return is_pool() ? pool().format : is_conv() ? conv().format : unpool().format;
  }

  [[nodiscard]] constexpr Shape input_shape() const {
    Shape shape = leading(is_conv() ? conv().input_channels : output_channels());
    for (int i = 0; i < spatial_rank(); ++i) shape.push_back(along(i).input);
    return shape;
  }

  /// For shape inference this is what it infers, even a negative size or too few axes.
  [[nodiscard]] constexpr Shape output_shape() const {
    Shape shape = leading(output_channels());
    for (int i = 0; i < spatial_rank() && i < provenance_.inferred_rank; ++i) {
      shape.push_back(along(i).output);
    }
    if (provenance_.extra_axis) shape.push_back(1);
    return shape;
  }

  /// Fails where not even the target's output shape is known. `output_shape` then lacks the spatial
  /// axes, and the windows mean nothing.
  [[nodiscard]] constexpr Status check_has_shape() const {
    if (provenance_.has_shape) return {};
    return Error(ErrorKind::unsupported, doubt(), "target",
                 "target has no output that can be predicted. ", describe(doubt()));
  }

  [[nodiscard]] constexpr Index output_channels() const {
    return is_pool() ? pool().channels : is_conv() ? conv().output_channels : unpool().channels;
  }

  /// Empty unless it is a convolution.
  [[nodiscard]] constexpr Shape weight_shape() const {
    if (!is_conv()) return {};
    const detail::ConvPlan& c = conv();
    Shape shape = c.transposed ? Shape{c.input_channels, c.output_channels / c.groups}
                               : Shape{c.output_channels, c.input_channels / c.groups};
    for (int i = 0; i < c.rank; ++i) shape.push_back(c.spatial(i).kernel);
    return shape;
  }

  /// A convolution's group count, and 1 for other layers.
  [[nodiscard]] constexpr Index groups() const { return is_conv() ? conv().groups : 1; }

  /// Whether the windows follow from the sizes of input and output. `window` then tells them.
  [[nodiscard]] constexpr bool is_adaptive() const { return is_pool() && pool().axis[2].adaptive; }

  /// @name One value for each axis, with the defaults filled in. Empty if `is_adaptive()`.
  /// @{
  [[nodiscard]] constexpr Dims kernel() const { return per_axis(&detail::ConvAxis::kernel); }
  [[nodiscard]] constexpr Dims stride() const { return per_axis(&detail::ConvAxis::stride); }
  [[nodiscard]] constexpr Dims dilation() const { return per_axis(&detail::ConvAxis::dilation); }
  /// @}

  /// The way of dividing. `divisor` gives the number for one window. An Lp pool that divides then
  /// multiplies by the kernel's cells.
  [[nodiscard]] constexpr Division division() const {
    if (operation() != Operation::average_pool && !(is_pool() && pool().scales))
      return Division::none;
    switch (pool().divisor) {
      case detail::Divisor::real_taps:
        return Division::input_cells;
      case detail::Divisor::fixed:
        return Division::fixed;
      case detail::Divisor::padded_taps:
        break;
    }
    return pool().axis[2].limit == detail::no_limit ? Division::whole_kernel
                                                    : Division::padded_cells;
  }

  /// The order of an Lp pool's norm. Nothing for other layers.
  [[nodiscard]] constexpr std::optional<double> norm() const {
    if (operation() != Operation::lp_pool) return {};
    return pool().power;
  }

  /// Whether it averages int8 or uint8 through scales and zero points.
  [[nodiscard]] constexpr bool is_quantized() const {
    return is_pool() && pool().quantizer.is_used();
  }

  /// Whether some pooled output reads no input at all.
  [[nodiscard]] constexpr bool has_empty_window() const {
    return is_pool() && detail::has_empty_window(pool());
  }

  /// Unpooling takes indices from 0 up to, but not including, this. It is 0 for other layers, and
  /// without values.
  [[nodiscard]] constexpr Index index_limit() const {
    return is_unpool() && has_values() ? unpool().index_limit() : 0;
  }

  /// Whether the layer has a second output with the position of each maximum.
  [[nodiscard]] constexpr bool has_indices() const {
    return is_pool() && pool().indexing != detail::Indexing::none;
  }

  /// What pooled output `i` reads along `axis`. Nothing for other layers or when out of range.
  [[nodiscard]] constexpr std::optional<Window> window(int axis, Index i) const {
    if (!is_pool() || !has_axis(axis) || i < 0 || i >= pool().spatial(axis).output) return {};
    return pool().spatial(axis).window(i);
  }

  /// The divisor of the window at spatial `position`. Nothing without a `division()` or out of
  /// range.
  [[nodiscard]] constexpr std::optional<Index> divisor(const Dims& position) const {
    if (division() == Division::none || position.size() != spatial_rank()) return {};
    detail::Cell cell = {{{0, 1, 1, 1}, {0, 1, 1, 1}, {0, 1, 1, 1}}};
    for (int i = 0; i < spatial_rank(); ++i) {
      const std::optional<Window> taps = window(i, position[i]);
      if (!taps) return {};
      cell.window[3 - spatial_rank() + i] = *taps;
    }
    return pool().divisor_of(cell);
  }

  /// The crop of ConvTranspose or unpooling along `axis`, or how far other layers' windows reach
  /// past the input, with `auto_pad` and `ceil_mode` resolved. Nothing for adaptive pooling or out
  /// of range.
  [[nodiscard]] constexpr std::optional<Margins> margins(int axis) const {
    if (!has_axis(axis)) return {};
    if (is_conv()) return conv().margins(axis);
    if (is_unpool()) return unpool().spatial(axis).crop();
    const detail::PoolAxis& pooled = pool().spatial(axis);
    if (pooled.adaptive) return {};
    const Index reach = pooled.start(pooled.output - 1) + pooled.extent();
    return Margins{pooled.pad_begin, detail::max(reach - pooled.input, 0)};
  }

  [[nodiscard]] constexpr Evidence evidence() const { return provenance_.evidence; }
  [[nodiscard]] constexpr Promise promise() const { return provenance_.promise; }

  /// Whether the kernels run this plan.
  [[nodiscard]] constexpr bool has_values() const { return poolproof::has_values(promise()); }

  /// The same, with the reason if they do not.
  [[nodiscard]] constexpr Status check_has_values() const {
    if (has_values()) return {};
    POOLPROOF_TRY(check_has_shape());
    if (operation() == Operation::conv) {
      return Error::unsupported({"layer"},
                                " is a forward convolution, for which poolproof has sizes only");
    }
    const Cause cause = promise() == Promise::shape ? doubt() : provenance_.stray;
    if (cause != Cause::none) {
      return Error(ErrorKind::unsupported, cause, "target",
                   "target has no values that can be predicted. ", describe(cause));
    }
    return Error::unsupported({"target"}, " gives sizes only: poolproof has no values for it");
  }

  /// Why the target's answer is not certain, or `Cause::none`. Where the specification leaves it
  /// open, the plan follows ONNX's node tests. Where the runtime is erratic, it has no values.
  [[nodiscard]] constexpr Cause doubt() const { return provenance_.doubt; }

  /// Whether the target's habit that `cause` describes had an effect on this plan.
  [[nodiscard]] constexpr bool shows(Cause cause) const {
    return provenance_.quirks.contains(cause);
  }

  /// The same windows on one contiguous image, and on one channel unless it is a convolution.
  [[nodiscard]] constexpr Plan first_image() const {
    Plan copy = *this;
    std::visit(
        [](auto& geometry) {
          geometry.batch = 1;
          geometry.format.layout = Layout::contiguous;
          if constexpr (requires { geometry.channels; }) geometry.channels = 1;
        },
        copy.geometry_);
    return copy;
  }

 private:
  friend struct detail::PlanAccess;

  template <class Geometry>
  constexpr Plan(const Geometry& geometry, const detail::Provenance& provenance)
      : geometry_(geometry), provenance_(provenance) {}

  [[nodiscard]] constexpr bool is_pool() const { return geometry_.index() == 0; }
  [[nodiscard]] constexpr bool is_conv() const { return geometry_.index() == 1; }
  [[nodiscard]] constexpr bool is_unpool() const { return geometry_.index() == 2; }
  [[nodiscard]] constexpr const detail::PoolPlan& pool() const { return std::get<0>(geometry_); }
  [[nodiscard]] constexpr const detail::ConvPlan& conv() const { return std::get<1>(geometry_); }
  [[nodiscard]] constexpr const detail::UnpoolPlan& unpool() const {
    return std::get<2>(geometry_);
  }
  [[nodiscard]] constexpr bool has_axis(int axis) const {
    return axis >= 0 && axis < spatial_rank();
  }

  [[nodiscard]] constexpr Shape leading(Index channels) const {
    if (!batched_) return channels;
    return {is_pool() ? pool().batch : is_conv() ? conv().batch : unpool().batch, channels};
  }

  [[nodiscard]] constexpr detail::ConvAxis along(int i) const {
    if (!is_pool()) return is_conv() ? conv().spatial(i) : unpool().spatial(i);
    const detail::PoolAxis& axis = pool().spatial(i);
    return {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_begin};
  }

  [[nodiscard]] constexpr Dims per_axis(Index detail::ConvAxis::* member) const {
    Dims values;
    for (int i = 0; i < spatial_rank() && !is_adaptive(); ++i) values.push_back(along(i).*member);
    return values;
  }

  std::variant<detail::PoolPlan, detail::ConvPlan, detail::UnpoolPlan> geometry_;
  detail::Provenance provenance_;
  bool batched_ = true;
};

namespace detail {

/// The way in for runtimes, comparisons and kernels.
struct PlanAccess {
  template <class Geometry>
  static constexpr Plan make(const Geometry& geometry, const Provenance& provenance) {
    return {geometry, provenance};
  }
  static constexpr bool is_pool(const Plan& plan) { return plan.is_pool(); }
  static constexpr const PoolPlan& pool(const Plan& plan) { return plan.pool(); }
  static constexpr PoolPlan& pool_to_change(Plan& plan) { return std::get<0>(plan.geometry_); }
  static constexpr const ConvPlan& conv(const Plan& plan) { return plan.conv(); }
  static constexpr const UnpoolPlan& unpool(const Plan& plan) { return plan.unpool(); }
  static constexpr const Provenance& provenance(const Plan& plan) { return plan.provenance_; }
  static constexpr Provenance& provenance(Plan& plan) { return plan.provenance_; }
  static constexpr void drop_batch_axis(Plan& plan) { plan.batched_ = false; }
};

/// A plan for the same layer and input that says nothing of the output.
constexpr Plan without_rule(Plan plan) {
  Provenance& known = PlanAccess::provenance(plan);
  known = {Evidence::assumed, Promise::shape};
  known.doubt = Cause::no_rule;
  known.inferred_rank = 0;
  known.has_shape = false;
  return plan;
}

}  // namespace detail
}  // namespace poolproof

#endif
