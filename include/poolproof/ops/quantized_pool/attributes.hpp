// Average pooling of int8 and uint8: its attributes, and their fields.
#pragma once

#include <poolproof/ops/average_pool/attributes.hpp>

namespace poolproof {
namespace onnx {

/// An integer q of the input stands for x_scale * (q - x_zero_point), and likewise in the output.
/// The scales are rounded to float32.
struct Quantization {
  double x_scale = 1;
  Index x_zero_point = 0;
  double y_scale = 1;
  Index y_zero_point = 0;

  friend constexpr bool operator==(const Quantization&, const Quantization&) = default;
};

/// A QLinearAveragePool node, of the domain com.microsoft.
struct QLinearAveragePool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index count_include_pad = 0;
  Quantization quantization{};
  /// Only 0 is planned. Shapes are always N, C, ..., and `Format` has the layout in memory.
  Index channels_last = 0;

  friend constexpr bool operator==(const QLinearAveragePool&, const QLinearAveragePool&) = default;
};

/// A QLinearGlobalAveragePool node, of the same domain.
struct QLinearGlobalAveragePool {
  Quantization quantization{};
  Index channels_last = 0;  ///< As above.

  friend constexpr bool operator==(const QLinearGlobalAveragePool&,
                                   const QLinearGlobalAveragePool&) = default;
};

/// Three nodes as one layer, since an optimiser may fuse them: DequantizeLinear, AveragePool and
/// QuantizeLinear.
struct QDQAveragePool {
  AveragePool pool{};
  Quantization quantization{};

  friend constexpr bool operator==(const QDQAveragePool&, const QDQAveragePool&) = default;
};

/// The same around GlobalAveragePool.
struct QDQGlobalAveragePool {
  Quantization quantization{};

  friend constexpr bool operator==(const QDQGlobalAveragePool&,
                                   const QDQGlobalAveragePool&) = default;
};

}  // namespace onnx

namespace detail {

inline constexpr std::string_view qlinear_domain = "com.microsoft";

/// `own`, followed by the fields of a quantisation.
template <std::size_t Count>
constexpr std::array<Field, Count + 4> with_scales(const std::array<Field, Count>& own,
                                                   onnx::Quantization& q) {
  std::array<Field, Count + 4> all{};
  for (std::size_t i = 0; i != Count; ++i) all[i] = own[i];
  all[Count] = {"x_scale", &q.x_scale, Field::operand};
  all[Count + 1] = {"x_zero_point", &q.x_zero_point, Field::operand};
  all[Count + 2] = {"y_scale", &q.y_scale, Field::operand};
  all[Count + 3] = {"y_zero_point", &q.y_zero_point, Field::operand};
  return all;
}

template <>
struct Operator<onnx::QLinearAveragePool> {
  static constexpr OperatorInfo info = {.dialect = Dialect::onnx,
                                        .operation = Operation::average_pool,
                                        .placement = Placement::sliding,
                                        .name = "QLinearAveragePool",
                                        .quantized = QuantizedForm::qlinear};
  static constexpr auto fields(onnx::QLinearAveragePool& o) {
    return with_scales(std::to_array<Field>({{"kernel_shape", &o.kernel_shape, Field::required},
                                             {"strides", &o.strides, Field::printed_as_ones},
                                             {"pads", &o.pads, Field::printed_as_no_pads},
                                             {"auto_pad", &o.auto_pad},
                                             {"ceil_mode", &o.ceil_mode},
                                             {"count_include_pad", &o.count_include_pad},
                                             {"channels_last", &o.channels_last}}),
                       o.quantization);
  }
};

template <>
struct Operator<onnx::QLinearGlobalAveragePool> {
  static constexpr OperatorInfo info = {.dialect = Dialect::onnx,
                                        .operation = Operation::average_pool,
                                        .placement = Placement::whole_plane,
                                        .name = "QLinearGlobalAveragePool",
                                        .quantized = QuantizedForm::qlinear};
  static constexpr auto fields(onnx::QLinearGlobalAveragePool& o) {
    return with_scales(std::to_array<Field>({{"channels_last", &o.channels_last}}), o.quantization);
  }
};

template <>
struct Operator<onnx::QDQAveragePool> {
  static constexpr OperatorInfo info = {.dialect = Dialect::onnx,
                                        .operation = Operation::average_pool,
                                        .placement = Placement::sliding,
                                        .name = "QDQAveragePool",
                                        .quantized = QuantizedForm::qdq};
  static constexpr auto fields(onnx::QDQAveragePool& o) {
    return with_scales(Operator<onnx::AveragePool>::fields(o.pool), o.quantization);
  }
};

template <>
struct Operator<onnx::QDQGlobalAveragePool> {
  static constexpr OperatorInfo info = {.dialect = Dialect::onnx,
                                        .operation = Operation::average_pool,
                                        .placement = Placement::whole_plane,
                                        .name = "QDQGlobalAveragePool",
                                        .quantized = QuantizedForm::qdq};
  static constexpr auto fields(onnx::QDQGlobalAveragePool& o) {
    return with_scales(std::array<Field, 0>{}, o.quantization);
  }
};

}  // namespace detail
}  // namespace poolproof
