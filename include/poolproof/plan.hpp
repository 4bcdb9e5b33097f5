// A plan: what one layer computes on one input shape under one convention.
#pragma once

#include <optional>
#include <variant>

#include <poolproof/cause.hpp>
#include <poolproof/detail/conv_plan.hpp>
#include <poolproof/detail/pool_plan.hpp>
#include <poolproof/layer.hpp>

namespace poolproof {

/// How much a plan says about its target's values, most first. No release adds to these.
enum class Promise : std::uint8_t {
  bits,      ///< The kernels give the target's bits. NaN payloads are not promised.
  rounding,  ///< The kernels use the target's windows and divisors, in an order of their own.
  windows,   ///< The windows are known, but there are no values to compute.
  shape,     ///< Only the output shape is known.
};

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Promise promise) {
  constexpr const char* names[] = {"bits", "rounding", "windows", "shape"};
  return names[static_cast<int>(promise)];
}

namespace detail {

/// What a convention knows about its answer besides the geometry.
struct Provenance {
  Evidence evidence = Evidence::measured;
  Promise promise = Promise::bits;
  Cause doubt = Cause::none;
  CauseSet quirks{};
  int inferred_rank = max_spatial_rank;  ///< Shape inference can lose the axes from here on.

  /// Keeps the first doubt that applies.
  constexpr void doubt_if(bool applies, Cause cause) {
    if (applies && doubt == Cause::none) doubt = cause;
  }
};

struct PlanAccess;

}  // namespace detail

/// A small, trivially copyable value from which kernels compute and comparisons decide.
/// `plan()` in `<poolproof/rules.hpp>` makes one. Axes are spatial axes, counted from 0.
class Plan {
 public:
  [[nodiscard]] constexpr Operation operation() const {
    if (!is_pool()) return conv().transposed ? Operation::conv_transpose : Operation::conv;
    return pool().reduction == detail::Reduction::average ? Operation::average_pool
                                                          : Operation::max_pool;
  }

  [[nodiscard]] constexpr int spatial_rank() const { return is_pool() ? pool().rank : conv().rank; }
  [[nodiscard]] constexpr Format format() const {
    return is_pool() ? pool().format : conv().format;
  }

  [[nodiscard]] constexpr Shape input_shape() const {
    Shape shape = leading(is_pool() ? pool().channels : conv().input_channels);
    for (int i = 0; i < spatial_rank(); ++i) {
      shape.push_back(is_pool() ? pool().spatial(i).input : conv().spatial(i).input);
    }
    return shape;
  }

  /// For `onnx-inference` this is what it infers, even a negative size or too few axes.
  [[nodiscard]] constexpr Shape output_shape() const {
    Shape shape = leading(is_pool() ? pool().channels : conv().output_channels);
    for (int i = 0; i < spatial_rank() && i < provenance_.inferred_rank; ++i) {
      shape.push_back(is_pool() ? pool().spatial(i).output : conv().spatial(i).output);
    }
    return shape;
  }

  /// Empty for pooling.
  [[nodiscard]] constexpr Shape weight_shape() const {
    if (is_pool()) return {};
    const detail::ConvPlan& c = conv();
    Shape shape = c.transposed ? Shape{c.input_channels, c.output_channels / c.groups}
                               : Shape{c.output_channels, c.input_channels / c.groups};
    for (int i = 0; i < c.rank; ++i) shape.push_back(c.spatial(i).kernel);
    return shape;
  }

  /// Whether the layer has a second output with the position of each maximum.
  [[nodiscard]] constexpr bool has_indices() const {
    return is_pool() && pool().indexing != detail::Indexing::none;
  }

  /// What pooled output `i` reads along `axis`. Nothing for a convolution or when out of range.
  [[nodiscard]] constexpr std::optional<Window> window(int axis, Index i) const {
    if (!is_pool() || !has_axis(axis) || i < 0 || i >= pool().spatial(axis).output) return {};
    return pool().spatial(axis).window(i);
  }

  /// The divisor of the average at spatial `position`. Nothing for other layers or out of range.
  [[nodiscard]] constexpr std::optional<Index> divisor(const Dims& position) const {
    if (operation() != Operation::average_pool || position.size() != spatial_rank()) return {};
    detail::Cell cell = {{{0, 1, 1, 1}, {0, 1, 1, 1}, {0, 1, 1, 1}}};
    for (int i = 0; i < spatial_rank(); ++i) {
      const std::optional<Window> along = window(i, position[i]);
      if (!along) return {};
      cell.window[3 - spatial_rank() + i] = *along;
    }
    return pool().divisor_of(cell);
  }

  /// ConvTranspose's crop along `axis`, or how far other layers' windows reach past the input, with
  /// `auto_pad` and `ceil_mode` resolved. Nothing for adaptive pooling or out of range.
  [[nodiscard]] constexpr std::optional<Margins> margins(int axis) const {
    if (!has_axis(axis)) return {};
    if (!is_pool()) return conv().margins(axis);
    const detail::PoolAxis& along = pool().spatial(axis);
    if (along.adaptive) return {};
    const Index reach = along.start(along.output - 1) + along.extent();
    return Margins{along.pad_begin, detail::max(reach - along.input, 0)};
  }

  [[nodiscard]] constexpr Evidence evidence() const { return provenance_.evidence; }
  [[nodiscard]] constexpr Promise promise() const { return provenance_.promise; }

  /// Whether the kernels run this plan.
  [[nodiscard]] constexpr bool has_values() const { return promise() <= Promise::rounding; }

  /// Why the target's answer is not certain, or `Cause::none`. Where the specification leaves it
  /// open, the plan follows ONNX's node tests. Where the runtime is erratic, it has no values.
  [[nodiscard]] constexpr Cause doubt() const { return provenance_.doubt; }

 private:
  friend struct detail::PlanAccess;

  template <class Geometry>
  constexpr Plan(const Geometry& geometry, const detail::Provenance& provenance)
      : geometry_(geometry), provenance_(provenance) {}

  [[nodiscard]] constexpr bool is_pool() const { return geometry_.index() == 0; }
  [[nodiscard]] constexpr const detail::PoolPlan& pool() const { return std::get<0>(geometry_); }
  [[nodiscard]] constexpr const detail::ConvPlan& conv() const { return std::get<1>(geometry_); }
  [[nodiscard]] constexpr bool has_axis(int axis) const {
    return axis >= 0 && axis < spatial_rank();
  }

  [[nodiscard]] constexpr Shape leading(Index channels) const {
    if (!batched_) return channels;
    return {is_pool() ? pool().batch : conv().batch, channels};
  }

  std::variant<detail::PoolPlan, detail::ConvPlan> geometry_;
  detail::Provenance provenance_;
  bool batched_ = true;
};

namespace detail {

/// The way in for conventions, comparisons and kernels.
struct PlanAccess {
  template <class Geometry>
  static constexpr Plan make(const Geometry& geometry, const Provenance& provenance) {
    return {geometry, provenance};
  }
  static constexpr bool is_pool(const Plan& plan) { return plan.is_pool(); }
  static constexpr const PoolPlan& pool(const Plan& plan) { return plan.pool(); }
  static constexpr const ConvPlan& conv(const Plan& plan) { return plan.conv(); }
  static constexpr const Provenance& provenance(const Plan& plan) { return plan.provenance_; }
  static constexpr Provenance& provenance(Plan& plan) { return plan.provenance_; }
  static constexpr void drop_batch_axis(Plan& plan) { plan.batched_ = false; }
};

}  // namespace detail
}  // namespace poolproof
