// What a runtime makes of a node that the text accepts. The runtime's rules fill in the geometry,
// and the quirks are found here, by holding it against the text.
#pragma once

#include <string_view>

#include <poolproof/runtimes/onnx/rules.hpp>

namespace poolproof::detail::onnx_rules {

class Reading {
 public:
  /// `text` is the specification's plan for the node.
  constexpr Reading(const Node& read, const Target& on, std::string_view runtime, const Plan& text,
                    Evidence evidence)
      : node(read),
        target(on),
        known(evidence, read.operation == Operation::conv ? Promise::windows : Promise::rounding),
        who_(runtime),
        text_(text) {
    if (node.is_pool()) pool = node.pool_plan();
    if (is_convolution(node.operation)) conv = node.conv_plan();
    pool.start = Start::lowest;
    pool.take = Take::greater;
  }

  const Node& node;
  const Target& target;
  Provenance known;
  PoolPlan pool;
  ConvPlan conv;

  [[nodiscard]] constexpr bool is_since(Version release) const {
    return at_least(target.version(), release);
  }

  /// Whether the model leaves any size of the input open, the batch included.
  [[nodiscard]] constexpr bool has_open_sizes() const {
    return target.is_dynamic() || target.dynamic_batch() || target.dynamic_channels();
  }

  /// Gives axis `i` of a pool or a Conv its windows.
  constexpr void set_windows(int i, const Slide& slide, Index outputs) {
    if (node.is_pool()) {
      pool.spatial(i) = slide.axis(outputs);
    } else {
      conv.spatial(i) = {slide.input,  outputs,        slide.kernel,
                         slide.stride, slide.dilation, slide.pads.begin};
    }
    is_empty_ = is_empty_ || outputs < 1;
    note_pads(node.auto_padded_slide(i), slide);
    note_rounding(slide, outputs);
  }

  /// The same with as many windows as fit, or with ceil_mode every one that is begun.
  constexpr void set_windows(int i, const Slide& slide) {
    set_windows(i, slide, node.ceil_mode != 0 ? ceil_outputs(slide) : floor_outputs(slide));
  }

  /// The same without a last window that starts beyond the input, as PyTorch has it.
  constexpr void set_windows_within_input(int i, const Slide& slide) {
    if (node.ceil_mode == 0) return set_windows(i, slide);
    set_windows(i, slide, drop_overhanging_window(ceil_outputs(slide), slide));
  }

  /// Whether a window of the pool can lie wholly in the pads as they are written.
  [[nodiscard]] constexpr bool has_long_pads() const {
    for (int i = 0; i < node.rank(); ++i) {
      if (max(node.pads[i], node.pads[node.rank() + i]) >= node.kernel_shape[i]) return true;
    }
    return false;
  }

  /// The length of a ConvTranspose's axis with output_padding and without a crop.
  [[nodiscard]] constexpr Index full_length(int i) const {
    return conv.spatial(i).uncropped() + node.output_padding[i];
  }

  /// Gives axis `i` of a ConvTranspose its outputs, which start at cell `begin`.
  constexpr void set_crop(int i, Index begin, Index outputs) {
    ConvAxis& axis = conv.spatial(i);
    axis.begin = begin;
    axis.output = outputs;
    is_empty_ = is_empty_ || outputs < 1;
    note_crop(i, axis, PlanAccess::conv(text_).spatial(i));
  }

  constexpr void set_crop(int i, Margins crop) {
    set_crop(i, crop.begin, full_length(i) - crop.begin - crop.end);
  }

  /// What SAME crops to leave input times stride cells, or as many as there are.
  [[nodiscard]] constexpr Margins same_crop(int i) const {
    return split(max(full_length(i) - node.input[i + 2] * node.strides[i], 0), node.is_upper());
  }

  /// Divides by every tap, in the padding and past it.
  constexpr void count_whole_kernel() {
    pool.divisor = Divisor::padded_taps;
    for (PoolAxis& axis : pool.axis) axis.limit = no_limit;
  }

  constexpr void count_indices_by_plane() {
    if (!node.indices) return;
    pool.indexing = Indexing::plane;
    // What an exporter adds to turn them into PyTorch's works either way.
    known.quirks.add(Cause::indices_by_plane, !node.exported && pool.batch * pool.channels > 1);
  }

  /// An Lp pool is an average of the powers that counts the padding, times the kernel's cells.
  constexpr void take_norm_from_average() {
    pool.scales = true;
    pool.divisor = Divisor::padded_taps;
    for (int i = 0; i < node.rank(); ++i) {
      const PoolAxis& axis = pool.spatial(i);
      known.quirks.add(Cause::lp_overhang_scaled,
                       axis.window(axis.output - 1).padded_count < axis.kernel);
    }
  }

  /// The plan, once every axis is set. Nothing is known of a runtime's empty outputs.
  [[nodiscard]] constexpr Result<Plan> finish() {
    if (is_empty_) return unknown();
    if (!node.is_pool()) return PlanAccess::make(conv, known);
    if (node.is_average()) note_divisor();
    // Column-major indices were not measured.
    if (node.indices && node.storage_order != 0) return unknown();
    return PlanAccess::make(pool, known);
  }

  /// The runtime does as the text says, and as the node tests do where the text is open.
  [[nodiscard]] constexpr Result<Plan> as_written() const {
    Plan plan = text_;
    PlanAccess::provenance(plan) = known;
    return plan;
  }

  /// The sizes are as set, and the values are wrong.
  [[nodiscard]] constexpr Result<Plan> garbage() {
    known.set_garbage();
    return finish();
  }

  [[nodiscard]] constexpr Result<Plan> unknown() const { return without_rule(text_); }

  /// "dilations is [2, 2], which RUNTIME does not take" and then `where`.
  template <class Value>
  [[nodiscard]] constexpr Error refuses(std::string_view attribute, const Value& value,
                                        std::string_view where = "") const {
    return refused(Cause::attribute_unsupported, {attribute}, " is ", value, ", which ", who_,
                   " does not take for ", node.op_type, where);
  }

  [[nodiscard]] constexpr Error refuses_long_kernel() const {
    return refused(Cause::empty_tensor, {"kernel_shape"}, " is ", node.kernel_shape, ", but ", who_,
                   " needs a window to fit the padded input");
  }

  [[nodiscard]] constexpr Error refuses_long_pads() const {
    return refused(Cause::pad_too_large, {"pads"}, " is ", node.pads, ", but ", who_,
                   " needs them below the kernel for this ", node.op_type);
  }

  /// Refuses what only a dilation makes room for.
  [[nodiscard]] constexpr Status check_output_padding() const {
    for (int i = 0; i < node.rank(); ++i) {
      if (node.output_padding[i] < node.strides[i]) continue;
      return refused(Cause::output_padding_limit, {"output_padding", i}, " is ",
                     node.output_padding[i], ", but ", who_, " needs it below the stride, ",
                     node.strides[i]);
    }
    return {};
  }

  [[nodiscard]] constexpr Error lacks_operator(std::string_view where = "") const {
    return refused(Cause::no_operator, {"layer"}, " is ", node.op_type, ", which ", who_,
                   " does not have", where);
  }

  template <class Value>
  [[nodiscard]] constexpr Error crashes(std::string_view attribute, const Value& value,
                                        std::string_view where) const {
    return refused(Cause::crash, {attribute}, " is ", value, ", on which ", who_,
                   " kills the process", where);
  }

  template <class Value>
  [[nodiscard]] constexpr Error fails(std::string_view attribute, const Value& value,
                                      std::string_view where) const {
    return refused(Cause::refusal_or_crash, {attribute}, " is ", value, ", on which ", who_,
                   " fails or kills the process", where);
  }

 private:
  constexpr void note_pads(const Slide& text, const Slide& slide) {
    CauseSet& quirks = known.quirks;
    const bool undilated = slide.dilation != text.dilation && text.kernel > 1;
    quirks.add(Cause::dilations_ignored, undilated);
    if (slide.pads == text.pads || undilated) return;
    if (!node.is_same()) return quirks.add(Cause::uneven_pads);
    const Index total = slide.pads.begin + slide.pads.end;
    const bool for_kernel =
        text.extent() > text.kernel && total == same_total(text.input, text.kernel, text.stride);
    quirks.add(for_kernel ? Cause::same_ignores_dilation : Cause::same_pads_misplaced);
    quirks.add(Cause::negative_same_pad, slide.pads.begin < 0);
  }

  constexpr void note_rounding(const Slide& slide, Index outputs) {
    CauseSet& quirks = known.quirks;
    const Index whole = floor_outputs(slide);
    if (node.ceil_mode == 0) {
      const Cause cause = whole > 0 ? Cause::ceil_mode_always : Cause::kernel_exceeds_input;
      return quirks.add(cause, outputs > whole);
    }
    if (node.has_auto_pad()) return quirks.add(Cause::ceil_mode_with_auto_pad, outputs > whole);
    const Index begun = drop_overhanging_window(ceil_outputs(slide), slide);
    quirks.add(Cause::last_window_kept, outputs > begun);
    quirks.add(Cause::ceil_mode_ignored, outputs < begun);
  }

  constexpr void note_divisor() {
    const bool counts = pool.divisor == Divisor::padded_taps;
    for (int i = 0; i < pool.rank; ++i) {
      const PoolAxis& axis = pool.spatial(i);
      const Slide text = node.auto_padded_slide(i);
      const bool padded = axis.pad_begin > 0 || text.pads != Margins{};
      const bool overhang = overhangs(axis.output, text);
      if (node.count_include_pad == 0) {
        known.quirks.add(Cause::pads_always_counted, counts && axis.counts_pads && padded);
      } else if (!counts || !axis.counts_pads) {
        known.quirks.add(Cause::count_include_pad_ignored, padded);
      }
      if (!counts || !axis.counts_pads || axis.limit == text.input + text.pads.end) continue;
      known.quirks.add(Cause::whole_kernel_divisor, axis.limit == no_limit && overhang);
      known.quirks.add(Cause::wrong_pad_entry, axis.limit != no_limit);
    }
  }

  constexpr void note_crop(int i, const ConvAxis& axis, const ConvAxis& text) {
    CauseSet& quirks = known.quirks;
    const Index extra = node.output_padding[i];
    const bool sized = !node.output_shape.empty();
    if (axis.dilation != text.dilation && text.kernel > 1) {
      quirks.add(Cause::dilations_ignored);
    } else if (axis.output == text.output) {
      const bool mirrored = axis.begin == full_length(i) - text.output - text.begin;
      quirks.add(mirrored ? Cause::mirrored_crop : Cause::crop_misplaced, axis.begin != text.begin);
    } else if (sized) {
      quirks.add(Cause::output_shape_ignored);
    } else if (!node.is_same()) {
      quirks.add(axis.output + extra == text.output ? Cause::output_padding_ignored
                                                    : Cause::uneven_pads);
    } else if (axis.output == full_length(i)) {
      quirks.add(axis.output < text.output ? Cause::same_transpose_short : Cause::auto_pad_ignored);
    } else {
      quirks.add(axis.output + extra == text.output ? Cause::output_padding_ignored
                                                    : Cause::same_pads_misplaced);
    }
  }

  std::string_view who_;
  const Plan& text_;
  bool is_empty_ = false;
};

}  // namespace poolproof::detail::onnx_rules
