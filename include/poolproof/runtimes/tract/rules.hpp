// Where tract departs from the text.
#pragma once

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::tract_rules {

using onnx_rules::Reading;

constexpr Result<Plan> plan_pool(Reading& r) {
  const Node& node = r.node;
  if (r.target.dynamic_channels() && !node.global) return r.lacks_operator(" for dynamic channels");
  if (node.operation == Operation::lp_pool) {
    if (!node.global) return r.lacks_operator();
    if (r.target.is_dynamic()) return r.lacks_operator(" for dynamic sizes");
    return r.unknown();  // The root of a mean, where the text has a sum.
  }
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.auto_padded_slide(i);
    if (node.has_auto_pad()) {
      r.set_windows(i, slide, floor_outputs(slide));
    } else {
      r.set_windows_within_input(i, slide);
      // Its formula for a symbolic size keeps the last window, and later nodes rely on that.
      const bool drops = node.ceil_mode != 0 && r.pool.spatial(i).output < ceil_outputs(slide);
      r.known.doubt_if(drops && r.target.is_dynamic(i), Cause::depends_on_neighbours);
    }
  }
  const bool erratic =
      (r.has_long_pads() && r.target.is_dynamic()) || (node.indices && has_empty_window(r.pool));
  return erratic ? r.unknown() : r.finish();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  const bool sized = !node.output_shape.empty();
  if (sized && r.has_open_sizes())
    return r.refuses("output_shape", node.output_shape, " with dynamic sizes");
  if (sized && node.is_same()) return r.crashes("output_shape", node.output_shape, " with SAME");
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.slide(i);
    if (sized) {
      r.set_crop(i, slide.pads.begin, node.output_shape[i]);
    } else if (!node.is_same()) {
      r.set_crop(i, slide.pads);
    } else if (slide.extent() <= slide.stride) {
      return r.refuses("auto_pad", name(node.auto_pad), " unless the kernel outspans the stride");
    } else {
      r.set_crop(i, r.same_crop(i).begin, slide.input * slide.stride - node.output_padding[i]);
    }
  }
  return r.finish();
}

}  // namespace poolproof::detail::tract_rules
