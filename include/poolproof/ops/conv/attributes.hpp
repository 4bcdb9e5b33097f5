// Convolution: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `conv1d` and its siblings.
struct Conv {
  Shape weight{};  ///< Output channels, input channels / groups, then the kernel.
  Dims stride = 1;
  Padding padding = 0;
  Dims dilation = 1;
  Index groups = 1;

  friend constexpr bool operator==(const Conv&, const Conv&) = default;
};

}  // namespace torch

namespace onnx {

/// A Conv node.
struct Conv {
  Shape weight{};  ///< The shape of input W: output channels, input channels / group, the kernel.
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index group = 1;

  friend constexpr bool operator==(const Conv&, const Conv&) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::Conv> {
  static constexpr OperatorInfo info = {Dialect::torch,
                                        Operation::conv,
                                        Placement::sliding,
                                        "conv",
                                        "Conv",
                                        "in_channels out_channels kernel_size stride padding "
                                        "dilation groups bias padding_mode device dtype"};
  static constexpr auto fields(torch::Conv& o) {
    return std::to_array<Field>({{"weight", &o.weight, Field::weight},
                                 {"stride", &o.stride},
                                 {"padding", &o.padding},
                                 {"dilation", &o.dilation},
                                 {"groups", &o.groups}});
  }
};

template <>
struct Operator<onnx::Conv> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::conv, Placement::sliding, "Conv"};
  static constexpr auto fields(onnx::Conv& o) {
    return std::to_array<Field>({{"weight", &o.weight, Field::weight},
                                 {"kernel_shape", &o.kernel_shape},
                                 {"strides", &o.strides, Field::printed_as_ones},
                                 {"pads", &o.pads, Field::printed_as_no_pads},
                                 {"dilations", &o.dilations, Field::printed_as_ones},
                                 {"auto_pad", &o.auto_pad},
                                 {"group", &o.group}});
  }
};

}  // namespace detail
}  // namespace poolproof
