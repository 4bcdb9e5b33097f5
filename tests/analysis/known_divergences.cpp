#include "analysis/known_divergences.hpp"

namespace poolproof::testing {
namespace {

using enum Cause;
using enum Verdict;
using enum onnx::AutoPad;
using onnx::AveragePool;
using onnx::MaxPool;
using List = std::vector<KnownDivergence>;

constexpr Target pytorch = Target::torch();

Target text(int opset) { return Target::onnx().with_opset(opset); }
Target infer(int opset) { return Target::onnx_inference().with_opset(opset); }
Target ort(int minor, int opset) { return Target::onnxruntime({1, minor}).with_opset(opset); }
Target trt(int major, int opset = 11) { return Target::tensorrt({major}).with_opset(opset); }
Shape row(Index length) { return {1, 1, length}; }

List pooled_sizes() {
  const Layer extra = torch::avg_pool1d({.kernel_size = 1, .stride = 2, .ceil_mode = true});
  const Layer extra_max = torch::max_pool1d({.kernel_size = 2, .padding = 1, .ceil_mode = true});
  const Layer extra_node = MaxPool{.kernel_shape = 1, .strides = 2, .ceil_mode = 1};
  const Layer long_kernel = AveragePool{.kernel_shape = 4, .strides = 2};
  const Layer same = AveragePool{.kernel_shape = 2, .strides = 2, .auto_pad = same_upper};
  const Layer valid_ceil =
      MaxPool{.kernel_shape = 2, .strides = 2, .auto_pad = valid, .ceil_mode = 1};
  const Layer same_ceil =
      MaxPool{.kernel_shape = 1, .strides = 2, .auto_pad = same_upper, .ceil_mode = 1};
  const Layer dilated = AveragePool{.kernel_shape = 2, .dilations = 2, .auto_pad = same_upper};
  const Layer copy = torch::avg_pool1d({.kernel_size = 1});
  return {
      {extra, row(2), text(21), shape, last_window_kept, text(22)},
      {extra, row(2), infer(10), shape, last_window_kept, infer(22)},
      {extra, row(2), ort(20, 19), shape, last_window_kept, ort(21, 19)},
      {extra_max, row(5), ort(19, 18), shape, last_window_kept},
      {extra_max, row(1), trt(10, 22), shape, last_window_kept},
      {extra_node, row(2), ort(26, 12), shape, last_window_kept, ort(26, 22)},
      {extra_node, row(2), pytorch, shape, last_window_kept, pytorch.with_opset(22)},
      {long_kernel, row(3), infer(22), shape, kernel_exceeds_input},
      {long_kernel, row(3), ort(21, 18), shape, kernel_exceeds_input, ort(20, 18)},
      {same, row(3), text(11), unknown, contradictory_text, text(19)},
      {valid_ceil, row(3), infer(22), shape, ceil_mode_with_auto_pad},
      {valid_ceil, row(3), ort(30, 22), shape, ceil_mode_with_auto_pad},
      {same_ceil, row(2), infer(21), shape, ceil_mode_with_auto_pad},
      {dilated, row(3), ort(19, 19), shape, same_ignores_dilation, infer(19)},
      {dilated, row(3), ort(30, 22), shape, same_ignores_dilation},
      {copy, row((1 << 24) + 2), ort(20, 18), shape, size_in_float},
  };
}

List pooled_windows() {
  const Layer sparse = AveragePool{.kernel_shape = 1, .strides = 3, .auto_pad = same_upper};
  const Layer extra_row = AveragePool{.kernel_shape = {1, 1}, .strides = {2, 2}, .ceil_mode = 1};
  const Layer extra_cell = AveragePool{.kernel_shape = 1, .strides = 2, .ceil_mode = 1};
  const Layer no_tap =
      torch::max_pool1d({.kernel_size = 2, .stride = 1, .padding = 1, .dilation = 2});
  const Layer no_tap_average = AveragePool{.kernel_shape = 2, .pads = {1, 1}, .dilations = 2};
  return {
      {sparse, row(3), ort(26, 19), windows, negative_same_pad},
      {sparse, row(3), ort(30, 18), refused, negative_same_pad},
      {sparse, row(3), trt(10), unknown, negative_same_pad},
      // The extra row pools the whole column.
      {extra_row, {1, 1, 2, 1}, ort(19, 18), windows, last_window_kept},
      {extra_cell, row(2), ort(19, 19), windows, empty_window},
      {extra_cell, row(2), trt(8), unknown, empty_window},
      {extra_cell, row(2), trt(10), refused, pad_too_large},
      {no_tap, row(1), ort(30, 22), windows, empty_window},
      {no_tap_average, row(1), ort(26, 19), windows, empty_window},
      {torch::adaptive_avg_pool2d({7}), {1, 1, 10, 10}, text(22), refused, no_operator},
      {torch::adaptive_max_pool1d({6}), row(64), ort(30, 18), refused, no_operator},
  };
}

List divisors() {
  const Layer ceil = torch::avg_pool2d({3, 2, 1, true});
  const Layer unpadded = torch::avg_pool1d({.kernel_size = 4, .ceil_mode = true});
  const Layer tall = torch::avg_pool2d({{3, 1}, 1, {1, 0}});
  const Layer volume = torch::avg_pool3d({3, 1, {0, 1, 1}});
  const Layer fixed = torch::avg_pool2d({.kernel_size = 2, .divisor_override = 1});
  const Shape image{1, 1, 4, 4};
  return {
      {ceil, image, text(22), unknown, overhang_divisor},
      {ceil, image, trt(10), unknown, overhang_divisor},
      {ceil, image, ort(20, 19), divisor, whole_kernel_divisor, ort(21, 19)},
      {ceil, image, ort(24, 18), divisor, whole_kernel_divisor, ort(30, 18)},
      {unpadded, row(49), ort(26, 18), divisor, whole_kernel_divisor},
      {ceil,
       {1, 16, 4, 4},
       ort(26, 19),
       divisor,
       whole_kernel_divisor,
       ort(26, 19).with_optimize(false)},
      {ceil, {1, 16, 4, 4}, ort(26, 22), divisor, whole_kernel_divisor, ort(24, 22)},
      {ceil, {1, 8, 4, 4}, ort(26, 19), unknown, cpu_dependent, ort(26, 19).with_optimize(false)},
      {tall, {1, 1, 2, 1}, ort(21, 19), divisor, wrong_pad_entry, ort(21, 18)},
      {volume, {1, 1, 4, 4, 4}, ort(24, 22), divisor, wrong_pad_entry, ort(26, 22)},
      {fixed, image, text(18), divisor, divisor_override_dropped},
      {fixed, image, ort(30, 20), divisor, divisor_override_dropped},
      {torch::avg_pool2d({3, 1, 1}), image, trt(6), divisor, count_include_pad_ignored, trt(7)},
  };
}

List pool_refusals() {
  const Layer both = MaxPool{.kernel_shape = 2, .pads = {1, 1}, .auto_pad = valid};
  const Layer two = MaxPool{.kernel_shape = 2, .strides = 2, .ceil_mode = 2};
  const Layer cropped = MaxPool{.kernel_shape = 1, .pads = {-1, 0}};
  const Layer padded_3d = AveragePool{.kernel_shape = {3, 3, 3}, .pads = Dims::repeat(6, 1)};
  const Layer ceil = torch::max_pool1d({.kernel_size = 2, .ceil_mode = true});
  const Layer dilated = torch::max_pool1d({.kernel_size = 2, .dilation = 2});
  return {
      {MaxPool{.kernel_shape = 3, .pads = {2, 2}}, row(3), pytorch, refused, pad_too_large},
      {MaxPool{.kernel_shape = 2, .pads = {2, 2}}, row(3), ort(19, 18), refused, pad_too_large},
      {MaxPool{.kernel_shape = 2, .pads = {0, 1}}, row(3), pytorch, refused, no_operator},
      {MaxPool{.kernel_shape = 4, .strides = 2}, row(3), pytorch, refused, empty_tensor},
      {padded_3d, {1, 1, 2, 2, 2}, pytorch, refused, kernel_exceeds_input},
      {both, row(3), infer(18), shape, pads_with_auto_pad, {}, ort(30, 18)},
      {two, row(3), ort(20, 18), shape, other_shape, ort(21, 18), ort(30, 18)},
      {cropped, row(3), ort(30, 18), refused, negative_pad, ort(26, 18), ort(26, 18)},
      {ceil, row(3), text(9), refused, opset_too_old, text(10)},
      {ceil, row(3), ort(20, 22), refused, opset_too_new, ort(21, 22)},
      {ceil, row(3), trt(5), refused, attribute_unsupported},
      {dilated, row(3), trt(10), refused, attribute_unsupported},
  };
}

List transposed_convolutions() {
  const auto node = [](Index kernel, Index stride, onnx::AutoPad mode, Index extra,
                       Dims size = {}) {
    return Layer(onnx::ConvTranspose{.weight = {1, 1, kernel},
                                     .strides = stride,
                                     .auto_pad = mode,
                                     .output_padding = extra,
                                     .output_shape = size});
  };
  const Layer forum = torch::conv_transpose2d({{1, 1, 3, 3}, 2, 1, 1});
  const Layer unpadded = torch::conv_transpose1d({{1, 1, 3}, 2, 0, 1});
  const Layer past_stride = torch::conv_transpose2d({{1, 1, 1, 1}, 1, 0, {0, 1}, 1, 2});
  const Layer oversized = onnx::ConvTranspose{.weight = {1, 1, 1, 1}, .output_shape = {2, 3}};
  const Layer cropped_away = onnx::ConvTranspose{.weight = {1, 1, 2}, .pads = {1, 1}};
  const Layer negative = onnx::ConvTranspose{.weight = {1, 1, 2}, .pads = {-1, 0}};
  const Target lenient = ort(26, 11);
  return {
      {node(2, 2, same_upper, 0), row(2), text(1), unknown, contradictory_text},
      {node(2, 2, same_upper, 1), row(1), infer(11), shape, same_transpose_long, ort(26, 11)},
      {node(1, 2, same_upper, 0), row(1), infer(11), shape, same_transpose_short},
      {node(1, 2, same_upper, 0), row(1), ort(26, 11), shape, same_transpose_short},
      {node(1, 2, same_lower, 0), row(1), trt(10), shape, same_transpose_short},
      {node(1, 1, notset, 0, 1), row(2), infer(22), shape, inferred_axes_dropped},
      {node(2, 1, notset, 0, 1), row(1), ort(26, 1), windows, mirrored_crop, ort(26, 11)},
      {node(2, 1, notset, 0, 1), row(1), trt(8), windows, mirrored_crop},
      {node(1, 1, same_upper, 0, 2), row(1), text(11), unknown, output_shape_too_large},
      {node(1, 1, same_upper, 0, 2), row(1), ort(30, 11), refused, output_shape_too_large,
       ort(26, 11)},
      {node(1, 1, notset, 0, 3), row(1), trt(8), refused, output_shape_too_large},
      {node(3, 1, same_upper, 0, 2), row(1), trt(10), shape, output_shape_ignored},
      {node(2, 2, valid, 1), row(1), trt(10), shape, output_padding_ignored},
      {node(2, 2, notset, 1, 4), row(1), trt(8), shape, output_padding_ignored},
      {forum, {1, 1, 16, 32}, trt(5, 9), shape, output_padding_ignored},
      {unpadded, row(2), trt(6, 9), shape, output_padding_ignored, trt(7, 9)},
      {past_stride, {1, 1, 2, 2}, ort(26, 11), unknown, garbage, ort(30, 11)},
      {past_stride, {1, 1, 2, 2}, ort(30, 11), refused, output_padding_limit, ort(26, 11)},
      {past_stride, {1, 1, 2, 2}, text(11), unknown, output_padding_limit},
      {past_stride, {1, 1, 2, 2}, trt(6), refused, attribute_unsupported},
      {oversized, {1, 1, 2, 2}, ort(19, 11), unknown, garbage},
      {cropped_away, row(1), ort(26, 11), refused, empty_tensor},
      {negative, row(2), ort(30, 11), refused, negative_pad, lenient, lenient},
      {node(2, 1, notset, -1), row(2), ort(30, 11), refused, negative_pad, lenient, lenient},
      {node(2, 1, notset, 0, {1, 1, 3}), row(2), ort(30, 11), refused, attribute_unsupported,
       lenient, lenient},
  };
}

List convolutions() {
  const auto same = [](Index kernel, Index stride, Index dilation = 1) {
    return Layer(onnx::Conv{.weight = {1, 1, kernel},
                            .strides = stride,
                            .dilations = dilation,
                            .auto_pad = same_upper});
  };
  const Layer long_kernel = onnx::Conv{.weight = {1, 1, 2}, .strides = 2};
  return {
      {same(2, 2), row(4), text(1), unknown, contradictory_text},
      {same(2, 1, 2), row(3), ort(30, 11), refused, dilated_same_conv},
      {same(1, 3), row(3), ort(19, 11), windows, negative_same_pad},
      {same(1, 4), row(4), ort(30, 11), windows, negative_same_pad},
      {same(2, 2), row(3), pytorch, refused, no_operator},
      {long_kernel, row(1), infer(11), shape, kernel_exceeds_input},
      {long_kernel, row(1), ort(26, 11), refused, empty_tensor},
  };
}

}  // namespace

std::vector<KnownDivergence> known_divergences() {
  List all;
  for (const List& part : {pooled_sizes(), pooled_windows(), divisors(), pool_refusals(),
                           transposed_convolutions(), convolutions()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace poolproof::testing
