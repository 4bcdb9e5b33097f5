// Max pooling: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `max_pool1d`, `max_pool2d` and `max_pool3d`.
struct MaxPool {
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  Dims padding = 0;
  Dims dilation = 1;
  bool ceil_mode = false;
  bool return_indices = false;

  friend constexpr bool operator==(const MaxPool&, const MaxPool&) = default;
};

/// The arguments of `adaptive_max_pool1d` and its siblings.
struct AdaptiveMaxPool {
  Dims output_size{};
  bool return_indices = false;

  friend constexpr bool operator==(const AdaptiveMaxPool&, const AdaptiveMaxPool&) = default;
};

}  // namespace torch

namespace onnx {

/// A MaxPool node.
struct MaxPool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index storage_order = 0;
  bool indices = false;  ///< Whether the node has its second output.

  friend constexpr bool operator==(const MaxPool&, const MaxPool&) = default;
};

/// A GlobalMaxPool node.
struct GlobalMaxPool {
  friend constexpr bool operator==(GlobalMaxPool, GlobalMaxPool) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::MaxPool> {
  static constexpr OperatorInfo info = {
      Dialect::torch,     Operation::max_pool,
      Placement::sliding, "max_pool",
      "MaxPool",          "kernel_size stride padding dilation return_indices ceil_mode"};
  static constexpr auto fields(torch::MaxPool& o) {
    return std::to_array<Field>({{"kernel_size", &o.kernel_size, Field::required},
                                 {"stride", &o.stride, Field::kernel_by_default},
                                 {"padding", &o.padding},
                                 {"dilation", &o.dilation},
                                 {"ceil_mode", &o.ceil_mode},
                                 {"return_indices", &o.return_indices, Field::second_output}});
  }
};

template <>
struct Operator<torch::AdaptiveMaxPool> {
  static constexpr OperatorInfo info = {Dialect::torch, Operation::max_pool, Placement::adaptive,
                                        "adaptive_max_pool", "AdaptiveMaxPool"};
  static constexpr auto fields(torch::AdaptiveMaxPool& o) {
    return std::to_array<Field>({{"output_size", &o.output_size,
                                  Field::required | Field::takes_none | Field::requested_size},
                                 {"return_indices", &o.return_indices, Field::second_output}});
  }
};

template <>
struct Operator<onnx::MaxPool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::max_pool, Placement::sliding,
                                        "MaxPool"};
  static constexpr auto fields(onnx::MaxPool& o) {
    return std::to_array<Field>({{"kernel_shape", &o.kernel_shape, Field::required},
                                 {"strides", &o.strides, Field::printed_as_ones},
                                 {"pads", &o.pads, Field::printed_as_no_pads},
                                 {"dilations", &o.dilations},
                                 {"auto_pad", &o.auto_pad},
                                 {"ceil_mode", &o.ceil_mode},
                                 {"storage_order", &o.storage_order},
                                 {"indices", &o.indices, Field::second_output}});
  }
};

template <>
struct Operator<onnx::GlobalMaxPool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::max_pool, Placement::whole_plane,
                                        "GlobalMaxPool"};
  static constexpr auto fields(onnx::GlobalMaxPool& /*o*/) { return std::array<Field, 0>{}; }
};

}  // namespace detail
}  // namespace poolproof
