// Unpooling: its attributes in each dialect, and their fields.
#pragma once

#include <poolproof/ops/fields.hpp>

namespace poolproof {
namespace torch {

/// The arguments of `max_unpool1d` and its siblings.
struct MaxUnpool {
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  Dims padding = 0;
  Dims output_size{};  ///< The spatial sizes, with or without N and C in front.

  friend constexpr bool operator==(const MaxUnpool&, const MaxUnpool&) = default;
};

}  // namespace torch

namespace onnx {

/// A MaxUnpool node.
struct MaxUnpool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims output_shape{};  ///< The values of the third input: N, C, then the spatial sizes.

  friend constexpr bool operator==(const MaxUnpool&, const MaxUnpool&) = default;
};

}  // namespace onnx

namespace detail {

template <>
struct Operator<torch::MaxUnpool> {
  static constexpr OperatorInfo info = {Dialect::torch, Operation::max_unpool, Placement::sliding,
                                        "max_unpool", "MaxUnpool"};
  static constexpr auto fields(torch::MaxUnpool& o) {
    return std::to_array<Field>({{"kernel_size", &o.kernel_size, Field::required},
                                 {"stride", &o.stride, Field::kernel_by_default},
                                 {"padding", &o.padding},
                                 {"output_size", &o.output_size, Field::requested_size}});
  }
};

template <>
struct Operator<onnx::MaxUnpool> {
  static constexpr OperatorInfo info = {Dialect::onnx, Operation::max_unpool, Placement::sliding,
                                        "MaxUnpool"};
  static constexpr auto fields(onnx::MaxUnpool& o) {
    return std::to_array<Field>(
        {{"kernel_shape", &o.kernel_shape, Field::required},
         {"strides", &o.strides, Field::printed_as_ones},
         {"pads", &o.pads, Field::printed_as_no_pads},
         {"output_shape", &o.output_shape, Field::requested_size | Field::last_input}});
  }
};

}  // namespace detail
}  // namespace poolproof
