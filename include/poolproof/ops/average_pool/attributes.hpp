// Average pooling: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `avg_pool1d`, `avg_pool2d` and `avg_pool3d`.
struct AvgPool {
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  Dims padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<Index> divisor_override{};  ///< Not in 1-D.

  friend constexpr bool operator==(const AvgPool&, const AvgPool&) = default;
};

/// The arguments of `adaptive_avg_pool1d` and its siblings.
struct AdaptiveAvgPool {
  Dims output_size{};

  friend constexpr bool operator==(const AdaptiveAvgPool&, const AdaptiveAvgPool&) = default;
};

}  // namespace torch

namespace onnx {

/// An AveragePool node.
struct AveragePool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index count_include_pad = 0;

  friend constexpr bool operator==(const AveragePool&, const AveragePool&) = default;
};

/// A GlobalAveragePool node.
struct GlobalAveragePool {
  friend constexpr bool operator==(GlobalAveragePool, GlobalAveragePool) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::AvgPool> {
  static constexpr OperatorInfo info = {Dialect::torch, Operation::average_pool, Placement::sliding,
                                        "avg_pool", "AvgPool"};
  static constexpr auto fields(torch::AvgPool& o) {
    return std::to_array<Field>({{"kernel_size", &o.kernel_size, Field::required},
                                 {"stride", &o.stride, Field::kernel_by_default},
                                 {"padding", &o.padding},
                                 {"ceil_mode", &o.ceil_mode},
                                 {"count_include_pad", &o.count_include_pad},
                                 {"divisor_override", &o.divisor_override, Field::from_2d}});
  }
};

template <>
struct Operator<torch::AdaptiveAvgPool> {
  static constexpr OperatorInfo info = {Dialect::torch, Operation::average_pool,
                                        Placement::adaptive, "adaptive_avg_pool",
                                        "AdaptiveAvgPool"};
  static constexpr auto fields(torch::AdaptiveAvgPool& o) {
    return std::to_array<Field>({{"output_size", &o.output_size,
                                  Field::required | Field::takes_none | Field::requested_size}});
  }
};

template <>
struct Operator<onnx::AveragePool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::average_pool, Placement::sliding,
                                        "AveragePool"};
  static constexpr auto fields(onnx::AveragePool& o) {
    return std::to_array<Field>({{"kernel_shape", &o.kernel_shape, Field::required},
                                 {"strides", &o.strides, Field::printed_as_ones},
                                 {"pads", &o.pads, Field::printed_as_no_pads},
                                 {"dilations", &o.dilations},
                                 {"auto_pad", &o.auto_pad},
                                 {"ceil_mode", &o.ceil_mode},
                                 {"count_include_pad", &o.count_include_pad}});
  }
};

template <>
struct Operator<onnx::GlobalAveragePool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::average_pool,
                                        Placement::whole_plane, "GlobalAveragePool"};
  static constexpr auto fields(onnx::GlobalAveragePool& /*o*/) { return std::array<Field, 0>{}; }
};

}  // namespace detail
}  // namespace poolproof
