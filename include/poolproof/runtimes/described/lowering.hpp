// From a node to the parameters of a described back end: the node's own where the back end has
// them, and otherwise the nearest, as a converter that does not know better would choose.
#pragma once

#include <algorithm>
#include <optional>

#include <poolproof/description_types.hpp>
#include <poolproof/runtimes/onnx/reading.hpp>

namespace poolproof::detail::described_rules {

using onnx_rules::Reading;

template <class List, class Value>
bool has(const List& list, const Value& value) {
  return std::find(std::begin(list), std::end(list), value) != std::end(list);
}

inline Slide slide_of(const Node& node, const Parameters& p, int i) {
  return {node.input[i + 2],
          p.kernel[i],
          p.strides[i],
          p.dilations[i],
          {p.pads_begin[i], p.pads_end[i]}};
}

inline Index outputs_of(const Description& d, const Node& node, const Parameters& p, int i) {
  const Slide slide = slide_of(node, p, i);
  if (p.rounding == Rounding::floor) return floor_outputs(slide);
  const bool is_padded = !all_equal(p.pads_begin, 0) || !all_equal(p.pads_end, 0);
  const bool drops = d.last_window == LastWindow::dropped ||
                     (d.last_window == LastWindow::dropped_if_padded && is_padded);
  return drops ? drop_overhanging_window(ceil_outputs(slide), slide) : ceil_outputs(slide);
}

/// The windows that the node asks for, without a last one that starts beyond the input.
inline Index wanted_outputs(const Node& node, int i) {
  const Slide slide = node.auto_padded_slide(i);
  if (node.ceil_mode == 0 || node.has_auto_pad()) return floor_outputs(slide);
  return drop_overhanging_window(ceil_outputs(slide), slide);
}

inline Status check_attributes(const Description& d, const Reading& r) {
  const Node& node = r.node;
  if (!has(d.operators, node.op_type)) return r.lacks_operator();
  constexpr std::string_view in_rank[] = {" in 1-D", " in 2-D", " in 3-D"};
  if (!has(d.ranks, node.rank())) return r.lacks_operator(in_rank[node.rank() - 1]);
  if (node.global) return {};
  if (node.indices) return r.refuses("indices", "requested");
  for (int i = 0; i < node.rank() && !has(d.dilations, node.op_type); ++i) {
    if (node.dilations[i] > 1 && node.kernel_shape[i] > 1)
      return r.refuses("dilations", node.dilations);
  }
  if (node.group > 1 && !has(d.groups, node.op_type)) return r.refuses("group", node.group);
  if (node.is_pool() && element_count(node.kernel_shape) >= 0 &&
      element_count(node.kernel_shape) < d.min_window)
    return r.refuses("kernel_shape", node.kernel_shape);
  return {};
}

inline Counted nearest_divisor(const Description& d, const Node& node) {
  const Counted with_pads[] = {Counted::padded, Counted::kernel, Counted::input};
  if (node.count_include_pad == 0 && has(d.divisors, Counted::input)) return Counted::input;
  return *std::find_if(with_pads, with_pads + 2, [&](Counted c) { return has(d.divisors, c); });
}

inline Error refuses_pads(const Reading& r) {
  const Node& node = r.node;
  if (!node.output_shape.empty()) return r.refuses("output_shape", node.output_shape);
  if (node.has_auto_pad()) return r.refuses("auto_pad", name(node.auto_pad));
  if (node.ceil_mode != 0 && all_equal(node.pads, 0)) return r.refuses("ceil_mode", 1);
  return r.refuses("pads", node.pads);
}

/// SAME in place of the pads, if that gives the node's windows.
inline std::optional<Parameters> as_same(const Node& node, Parameters p) {
  p.padding = PaddingMode::same;
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = slide_of(node, p, i);
    const Margins same = split(max(same_total(slide.input, slide.extent(), slide.stride), 0), true);
    if (same.begin != slide.pads.begin) return {};
    if (ceil_div(slide.input, slide.stride) != wanted_outputs(node, i)) return {};
    p.pads_end[i] = same.end;
  }
  return p;
}

/// For a pool or a Conv. On a dynamic axis, one descriptor has to serve every size.
inline Result<Parameters> with_padding(const Description& d, const Reading& r, Parameters p) {
  const Node& node = r.node;
  if (d.pads == Pads::same_valid) {
    const bool is_unpadded = all_equal(p.pads_begin, 0) && all_equal(p.pads_end, 0);
    const bool may_need_same = node.is_same() || (node.ceil_mode != 0 && !node.has_auto_pad());
    if (may_need_same || !is_unpadded) {
      if (const std::optional<Parameters> same = as_same(node, p)) return *same;
      if (!is_unpadded || r.target.is_dynamic()) return refuses_pads(r);
    }
    p.padding = PaddingMode::valid;
    return p;
  }
  for (int i = 0; i < node.rank(); ++i) {
    if (node.is_same() && node.strides[i] > 1 && r.target.is_dynamic(i)) return refuses_pads(r);
    if (d.pads != Pads::even || p.pads_begin[i] == p.pads_end[i]) continue;
    p.pads_end[i] = p.pads_begin[i];
    if (outputs_of(d, node, p, i) != wanted_outputs(node, i)) return refuses_pads(r);
  }
  return p;
}

inline Result<Parameters> with_crop(const Description& d, const Reading& r, Parameters p) {
  const Node& node = r.node;
  const Plan text = *r.as_written();
  bool is_valid = true;
  bool is_same = true;
  for (int i = 0; i < node.rank(); ++i) {
    const ConvAxis& axis = PlanAccess::conv(text).spatial(i);
    if (!node.output_shape.empty() && r.target.is_dynamic(i)) return refuses_pads(r);
    if (!d.short_outputs && axis.output < axis.stride) return r.refuses("strides", node.strides);
    // The cells past those that the kernel reaches. Negative for a crop.
    const Index tail = axis.begin + axis.output - axis.uncropped();
    p.pads_begin[i] = axis.begin;
    p.pads_end[i] = d.pads == Pads::even ? axis.begin : max(-tail, 0);
    p.output_padding.push_back(tail + p.pads_end[i]);
    const Index extra = p.output_padding[i];
    const Index short_by = axis.input * axis.stride - axis.output;
    const bool may_extend = extra == 0 || (d.output_padding && extra < axis.stride);
    is_valid = is_valid && axis.begin == 0 && tail >= 0 && may_extend;
    is_same = is_same && axis.begin == max(axis.uncropped() - axis.output, 0) / 2 &&
              (short_by == 0 || (d.output_padding && short_by > 0 && short_by < axis.stride));
    if (d.pads == Pads::same_valid || (extra >= 0 && may_extend)) continue;
    if (extra < 0 || all_equal(node.output_padding, 0)) return refuses_pads(r);
    return r.refuses("output_padding", node.output_padding);
  }
  if (d.pads != Pads::same_valid) return p;
  if (!is_valid && !is_same) return refuses_pads(r);
  p.padding = is_valid ? PaddingMode::valid : PaddingMode::same;
  return p;
}

inline Result<Parameters> lower(const Description& d, const Reading& r) {
  POOLPROOF_TRY(check_attributes(d, r));
  const Node& node = r.node;
  Parameters p{.kernel = node.kernel_shape, .strides = node.strides, .groups = node.group};
  for (int i = 0; i < node.rank(); ++i) {
    p.dilations.push_back(node.kernel_shape[i] > 1 ? node.dilations[i] : 1);
    p.pads_begin.push_back(node.auto_padded_slide(i).pads.begin);
    p.pads_end.push_back(node.auto_padded_slide(i).pads.end);
  }
  if (node.global) return p;
  if (node.operation == Operation::conv_transpose) return with_crop(d, r, p);
  if (node.is_pool()) {
    const bool rounds_up = node.ceil_mode != 0 && !node.has_auto_pad();
    p.rounding = rounds_up ? Rounding::ceil : Rounding::floor;
    if (!has(d.rounding, p.rounding)) p.rounding = d.rounding.front();
    if (node.is_average()) p.divisor = nearest_divisor(d, node);
  }
  return with_padding(d, r, p);
}

}  // namespace poolproof::detail::described_rules
