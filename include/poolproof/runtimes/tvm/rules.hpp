// Where the ONNX front end of TVM's Relax departs from the text.
#pragma once

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::tvm_rules {

using onnx_rules::Reading;

constexpr Slide padded_slide(const Node& node, int i) {
  Slide slide = node.slide(i);
  if (!node.is_same()) return slide;
  Index total = max(same_total(slide.input, slide.kernel, slide.stride), 0);
  if (node.is_maximum()) {
    const Index outputs =
        node.is_upper() ? ceil_div(slide.input, slide.stride) : slide.input / slide.stride;
    total = (outputs - 1) * slide.stride + slide.extent() - slide.input;
  }
  slide.pads = split(total, node.is_upper());
  return slide;
}

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  if (node.global) return r.as_written();
  if (node.indices) return r.refuses("indices", "requested");
  if (node.is_same() && (node.is_maximum() ? r.has_open_sizes() : r.target.is_dynamic()))
    return r.refuses("auto_pad", name(node.auto_pad), " with dynamic sizes");
  for (int i = 0; i < node.rank(); ++i) r.set_windows_within_input(i, padded_slide(node, i));
  if (node.operation == Operation::lp_pool) r.take_norm_from_average();
  if (node.is_average()) r.pool.empty = Empty::zero;
  return r.finish();
}

constexpr Result<Plan> plan_conv(Reading& r) {
  const Node& node = r.node;
  if (!node.is_same() || !r.target.is_dynamic() || all_equal(node.strides, 1))
    return r.as_written();
  return r.refuses("auto_pad", name(node.auto_pad), " with strides and dynamic sizes");
}

constexpr Result<Plan> plan_unpool(Reading& r) {
  if (!r.node.output_shape.empty()) return r.refuses("output_shape", r.node.output_shape);
  if (r.has_open_sizes()) return r.lacks_operator(" for dynamic sizes");
  return all_equal(r.node.pads, 0) ? r.as_written() : r.unknown();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  POOLPROOF_TRY(r.check_output_padding());
  for (int i = 0; i < node.rank(); ++i)
    r.set_crop(i, node.is_same() ? r.same_crop(i) : node.slide(i).pads);
  return r.finish();
}

}  // namespace poolproof::detail::tvm_rules
