// Where OpenVINO's ONNX front end and CPU plugin depart from the text.
#pragma once

#include <string_view>

#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::openvino_rules {

using onnx_rules::Reading;

// The releases that changed the rules.
inline constexpr Version dilated_averages = {2025, 0, 0};
inline constexpr Version same_crops = {2025, 0, 0};
inline constexpr Version drops_last_average = {2026, 0, 0};
inline constexpr Version output_shape_by_groups = {2026, 0, 0};
inline constexpr Version lp_pool_and_unpool = {2026, 0, 0};

constexpr Result<Plan> plan_pool(Reading& r) {
  Node node = r.node;
  const bool is_norm = node.operation == Operation::lp_pool;
  if (is_norm && node.global && r.has_open_sizes()) return r.unknown();
  if (is_norm && !node.global && !r.is_since(lp_pool_and_unpool)) return r.lacks_operator();
  if (node.is_average() && !r.is_since(dilated_averages))
    node.dilations = Dims::repeat(node.rank(), 1);
  bool has_pads = false;
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.auto_padded_slide(i);
    if (slide.slack() < 0) return r.has_open_sizes() ? r.unknown() : r.refuses_long_kernel();
    has_pads = has_pads || slide.pads != Margins{};
    const bool all_padding = max(slide.pads.begin, slide.pads.end) >= slide.extent();
    if (node.is_average() && node.count_include_pad == 0 && all_padding)
      return r.has_open_sizes() ? r.unknown() : r.refuses_long_pads();
    if (!node.is_maximum() && r.is_since(drops_last_average)) {
      r.set_windows_within_input(i, slide);
    } else {
      r.set_windows(i, slide);
    }
  }
  const bool dilated = !all_equal(node.dilations, 1);
  if (node.indices &&
      (has_empty_window(r.pool) || (node.is_same() && (dilated || r.has_open_sizes()))))
    return r.unknown();
  if (node.is_maximum()) return r.finish();
  if (dilated && has_empty_window(r.pool)) return r.unknown();
  if (is_norm && node.global) return r.finish();
  r.pool.scales = is_norm;
  if ((node.count_include_pad != 0 || is_norm) && has_pads) {
    r.count_whole_kernel();
  } else {
    // A window without input is divided by its clipped end minus its start.
    r.pool.divisor = Divisor::real_taps;
    r.pool.empty = Empty::nan_if_flush;
  }
  return r.finish();
}

/// With AVX-512, oneDNN can misread one input channel whose rows have one strided window.
constexpr Result<Plan> plan_conv(Reading& r) {
  const Node& node = r.node;
  for (int i = 0; i < node.rank(); ++i) r.set_windows(i, node.auto_padded_slide(i));
  const Slide row = node.auto_padded_slide(node.rank() - 1);
  const bool misread = node.rank() > 1 && node.input[1] == 1 && row.kernel > 1 && row.stride > 1 &&
                       row.slack() < row.stride;
  return misread ? r.garbage() : r.finish();
}

/// With open sizes, an output_shape fails for a kernel of one cell, or one that it does not hold.
constexpr bool is_erratic_when_dynamic(const Node& node) {
  if (node.output_shape.empty()) return false;
  for (int i = 0; i < node.rank(); ++i) {
    if (node.output_shape[i] < node.slide(i).extent() + node.output_padding[i]) return true;
  }
  return node.is_pointwise();
}

constexpr Result<Plan> plan_conv_transpose(Reading& r) {
  const Node& node = r.node;
  const bool is_dynamic = r.has_open_sizes();
  const bool crops = node.is_same() && r.is_since(same_crops) && !is_dynamic;
  for (int i = 0; i < node.rank(); ++i) {
    if (node.output_shape.empty()) {
      r.set_crop(i, crops ? r.same_crop(i) : node.slide(i).pads);
      continue;
    }
    const Index total = max(r.full_length(i) - node.output_shape[i], 0);
    Index begin = node.is_same() ? split(total, !node.is_upper()).begin : 0;
    if (r.is_since(output_shape_by_groups) && !is_dynamic)
      begin = node.group == 1 ? split(total, false).begin : 0;
    r.set_crop(i, begin, node.output_shape[i]);
  }
  return is_dynamic && is_erratic_when_dynamic(node) ? r.garbage() : r.finish();
}

constexpr Result<Plan> plan_unpool(Reading& r) {
  return r.is_since(lp_pool_and_unpool) ? r.as_written() : r.lacks_operator();
}

constexpr std::string_view fusion_fault(const Node& node, const Neighbour& other,
                                        Version /*version*/) {
  const bool subsamples = node.operation == Operation::conv && all_equal(node.kernel_shape, 1) &&
                          !all_equal(node.strides, 1);
  if (!subsamples || !other.is_before || other.op_type == "Slice") return {};
  if (all_equal(node.pads, 0) && other.op_type != "Pad") return {};
  return "OpenVINO may move the stride of a 1x1 Conv to the nodes before it, and then pads after "
         "striding.";
}

constexpr SizeDependence size_dependence(const Node& node, const Target& /*target*/) {
  return {.short_inputs = node.operation == Operation::conv};
}

}  // namespace poolproof::detail::openvino_rules
