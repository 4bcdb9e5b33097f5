// Lp pooling: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `lp_pool1d` and its siblings.
struct LpPool {
  double norm_type = 2;  ///< Any number but 0, or an infinity.
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  bool ceil_mode = false;

  friend constexpr bool operator==(const LpPool&, const LpPool&) = default;
};

}  // namespace torch

namespace onnx {

/// An LpPool node, from opset 2 on.
struct LpPool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index p = 2;

  friend constexpr bool operator==(const LpPool&, const LpPool&) = default;
};

/// A GlobalLpPool node, from opset 2 on.
struct GlobalLpPool {
  Index p = 2;

  friend constexpr bool operator==(const GlobalLpPool&, const GlobalLpPool&) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::LpPool> {
  static constexpr OperatorInfo info = {Dialect::torch, Operation::lp_pool, Placement::sliding,
                                        "lp_pool", "LPPool"};
  static constexpr auto fields(torch::LpPool& o) {
    return std::to_array<Field>({{"norm_type", &o.norm_type, Field::required},
                                 {"kernel_size", &o.kernel_size, Field::required},
                                 {"stride", &o.stride, Field::kernel_by_default},
                                 {"ceil_mode", &o.ceil_mode}});
  }
};

template <>
struct Operator<onnx::LpPool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::lp_pool, Placement::sliding,
                                        "LpPool"};
  static constexpr auto fields(onnx::LpPool& o) {
    return std::to_array<Field>({{"kernel_shape", &o.kernel_shape, Field::required},
                                 {"strides", &o.strides, Field::printed_as_ones},
                                 {"pads", &o.pads, Field::printed_as_no_pads},
                                 {"dilations", &o.dilations},
                                 {"auto_pad", &o.auto_pad},
                                 {"ceil_mode", &o.ceil_mode},
                                 {"p", &o.p}});
  }
};

template <>
struct Operator<onnx::GlobalLpPool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::lp_pool, Placement::whole_plane,
                                        "GlobalLpPool"};
  static constexpr auto fields(onnx::GlobalLpPool& o) {
    return std::to_array<Field>({{"p", &o.p}});
  }
};

}  // namespace detail
}  // namespace poolproof
