// Transposed convolution: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `conv_transpose1d` and its siblings.
struct ConvTranspose {
  Shape weight{};  ///< Input channels, output channels / groups, then the kernel.
  Dims stride = 1;
  Dims padding = 0;
  Dims output_padding = 0;
  Index groups = 1;
  Dims dilation = 1;
  Dims output_size{};  ///< As in the module's `forward`: if given, it replaces `output_padding`.

  friend constexpr bool operator==(const ConvTranspose&, const ConvTranspose&) = default;
};

}  // namespace torch

namespace onnx {

/// A ConvTranspose node.
struct ConvTranspose {
  Shape weight{};  ///< The shape of input W: input channels, output channels / group, the kernel.
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index group = 1;
  Dims output_padding{};
  Dims output_shape{};

  friend constexpr bool operator==(const ConvTranspose&, const ConvTranspose&) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::ConvTranspose> {
  static constexpr OperatorInfo info = {
      Dialect::torch,
      Operation::conv_transpose,
      Placement::sliding,
      "conv_transpose",
      "ConvTranspose",
      "in_channels out_channels kernel_size stride padding output_padding groups bias dilation "
      "padding_mode device dtype"};
  static constexpr auto fields(torch::ConvTranspose& o) {
    return std::to_array<Field>(
        {{"weight", &o.weight, Field::weight},
         {"stride", &o.stride},
         {"padding", &o.padding},
         {"output_padding", &o.output_padding},
         {"groups", &o.groups},
         {"dilation", &o.dilation},
         {"output_size", &o.output_size, Field::keyword_only | Field::requested_size}});
  }
};

template <>
struct Operator<onnx::ConvTranspose> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::conv_transpose,
                                        Placement::sliding, "ConvTranspose"};
  static constexpr auto fields(onnx::ConvTranspose& o) {
    return std::to_array<Field>({{"weight", &o.weight, Field::weight},
                                 {"kernel_shape", &o.kernel_shape},
                                 {"strides", &o.strides, Field::printed_as_ones},
                                 {"pads", &o.pads, Field::printed_as_no_pads},
                                 {"dilations", &o.dilations, Field::printed_as_ones},
                                 {"auto_pad", &o.auto_pad},
                                 {"group", &o.group},
                                 {"output_padding", &o.output_padding, Field::printed_as_zeros},
                                 {"output_shape", &o.output_shape, Field::requested_size}});
  }
};

}  // namespace detail
}  // namespace poolproof
