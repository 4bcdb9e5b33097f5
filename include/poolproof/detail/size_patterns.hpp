// Where the rules are periodic in an input size, and where they are not. docs/every-size.md proves
// each bound. A rule that compares a size with a new threshold needs an irregular span here.
#pragma once

#include <poolproof/detail/size_classes.hpp>
#include <poolproof/rules.hpp>

namespace poolproof::detail {

using ort_rules::largest_vector_kernel;
using ort_rules::widest_vector_row;

/// Orders of addition cannot be told apart on fewer taps than this, and can on any more.
inline constexpr Index taps_that_show_order = 4;

/// While slack + stride stays within this, a size that is computed in float32 is exact.
inline constexpr Index exact_in_float = (Index{1} << 23) + (Index{1} << 21);

/// What the two sides of a comparison do that depends on sizes, beyond the size formulas.
struct SizeHabits {
  bool picks_kernels = false;    ///< By the pooling kernel's size and the row's width.
  bool blocks_channels = false;  ///< By whether the channels fill blocks of 8 or 16.
  bool float_sizes = false;      ///< Computes pooled sizes in float32.
  bool infers = false;           ///< Does not hold the channels against a weight.

  constexpr void add(const Target& target, const Node& node) {
    if (target.framework() == Framework::onnx_inference) {
      infers = true;
      const bool in_integers = at_least(target.version(), inference_rules::integer_sizes_from);
      float_sizes = float_sizes || (node.ceil_mode != 0 && !in_integers);
    }
    if (target.framework() != Framework::onnxruntime) return;
    picks_kernels = true;
    blocks_channels = blocks_channels || target.optimize();
    float_sizes = float_sizes || node.ceil_mode != 0 ||
                  ort_rules::find_runtime(target.version()).has(ort_rules::float_sizes);
  }
};

constexpr Index magnitude(Index value) { return max(value, -value); }

inline bool is_adaptive(const Layer& layer) {
  return layer.is<torch::AdaptiveAvgPool>() || layer.is<torch::AdaptiveMaxPool>();
}

inline SizePattern channel_pattern(const Layer& layer, const Node& node, SizeHabits habits) {
  if (!node.is_pool()) {
    const bool transposed = node.operation == Operation::conv_transpose;
    const Index fixed = transposed ? node.weight[0] : node.weight[1] * node.group;
    SizePattern pattern{.irregular = {{0, 0}, {fixed, fixed}}};
    if (!transposed || !habits.infers) return pattern;
    pattern.period = node.group;
    pattern.key = [fixed, group = node.group](Index channels) -> Index {
      if (channels == 0 || channels == fixed) return -1 - channels;
      return channels % group == 0 ? 0 : 1;
    };
    return pattern;
  }
  // PyTorch's channels-last averages treat whole vectors of up to 16 channels apart from the rest.
  if (node.format.layout == Layout::channels_last && node.is_average() &&
      (node.global || is_adaptive(layer))) {
    return {.period = 16, .irregular = {{0, 16}}};
  }
  if (!habits.blocks_channels) return {.irregular = {{0, 0}}};
  return {.period = 16, .irregular = {{0, 0}}, .key = [](Index channels) -> Index {
            if (channels == 0) return -1;
            return channels % 8 == 0 ? channels % 16 : 1;
          }};
}

/// The least and the most that the two pads of axis `i` add up to, under any convention.
inline SizeSpan total_padding(const Node& node, int i) {
  const Slide slide = node.slide(i);
  const Index written = slide.pads.begin + slide.pads.end;
  if (!node.has_auto_pad()) return {written, written};
  if (!node.is_same()) return {min(written, 0), max(written, 0)};
  return {min(written, min(slide.kernel - slide.stride, 0)), max(written, slide.extent() - 1)};
}

/// The most input that negative pads can cut from one axis. It counts the other axes' pads, since
/// some runtimes clip a window with them.
inline Index most_cropped(const Node& node) {
  Index cropped = 0;
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.slide(i);
    cropped = max(cropped, max(-slide.pads.begin, 0) + max(-slide.pads.end, 0));
    if (node.is_same()) cropped = max(cropped, slide.stride - slide.kernel);
  }
  return 2 * cropped;
}

/// What the rules can tell about an axis without dilation, in a layer without padding.
inline Index unpadded_key(const Slide& slide) {
  const Index steps = floor_div(slide.slack(), slide.stride);
  const Index last_start = ceil_div(slide.slack(), slide.stride) * slide.stride;
  Index key = min(max(steps, -3), 0) + 3;
  key = key * 3 + min(slide.slack() - steps * slide.stride, 2);
  key = key * 3 + min(max(last_start - slide.input, -1), 1) + 1;
  key = key * (taps_that_show_order + 1) + min(slide.input, taps_that_show_order);
  key = key * 2 + (slide.stride == 1 && slide.slack() == 0 ? 1 : 0);
  return key * 2 + (slide.stride <= 2 && slide.input > widest_vector_row ? 1 : 0);
}

inline SizePattern sliding_pattern(const Layer& layer, const Node& node, int i, SizeHabits habits) {
  const Slide slide = node.slide(i);
  const SizeSpan pads = total_padding(node, i);
  // Below this, every formula gives a negative size. SAME always leaves an output.
  const Index too_short = node.is_same() ? 0 : slide.extent() - pads.last - 2 * slide.stride;
  const Index settled = slide.extent() + slide.stride + most_cropped(node);
  SizePattern pattern{.period = slide.stride, .irregular = {{0, 0}, {too_short, settled - 1}}};
  if (node.is_pool() && habits.picks_kernels && i > 0 && i == node.rank() - 1 &&
      slide.stride <= 2) {
    pattern.irregular.push_back({widest_vector_row - pads.last, widest_vector_row - pads.first});
  }
  SizeSpan exact{0, max_extent};
  if (node.is_pool() && habits.float_sizes) {
    exact = {slide.extent() - pads.first + slide.stride - exact_in_float,
             slide.extent() - pads.last - slide.stride + exact_in_float};
    pattern.irregular.push_back({0, exact.first - 1});
    pattern.irregular.push_back({exact.last + 1, max_extent});
  }
  if (node.operation == Operation::max_pool && node.format.layout == Layout::channels_last &&
      element_size(node.format.dtype) == 1) {
    // PyTorch then limits the plane's size, and sizes of equal limit / size leave equal room.
    for (Index size = 1; size <= INT8_MAX; ++size) {
      if (INT8_MAX / size != INT8_MAX / (size + 1)) pattern.irregular.push_back({size, size});
    }
    return pattern;
  }
  const bool fixed_divisor =
      layer.is<torch::AvgPool>() && layer.as<torch::AvgPool>().divisor_override.has_value();
  if (all_equal(node.pads, 0) && !node.has_auto_pad() && slide.dilation == 1 && !fixed_divisor) {
    pattern.key = [slide, exact](Index size) {
      if (size < exact.first || size > exact.last) return -1 - size;
      return unpadded_key({size, slide.kernel, slide.stride});
    };
  }
  return pattern;
}

/// `requested` is the output size that the layer asks for along this axis, or 0.
inline SizePattern transposed_pattern(const Node& node, int i, Index requested) {
  const Slide slide = node.slide(i);
  const Index offsets = slide.extent() + magnitude(slide.pads.begin) + magnitude(slide.pads.end) +
                        magnitude(node.output_padding[i]);
  const Index margin = offsets / slide.stride + 3;
  const Index natural = requested / slide.stride;
  return {.period = requested > 0 || !node.output_shape.empty() ? 2 : 1,
          .irregular = {{0, margin}, {natural - margin, natural + margin}, {requested, requested}}};
}

/// What the rules can tell about the node that stands for adaptive pooling along one axis.
inline Index adaptive_key(Index inputs, Index outputs) {
  if (inputs <= 1) return -1 - inputs;
  const Slide slide = slide_for_adaptive(inputs, outputs);
  if (slide.kernel == 0) return 0;
  Index key = min(slide.kernel, taps_that_show_order);
  key = key * 4 + (slide.kernel - slide.stride) * 2 + slide.pads.begin;
  key = key * 2 + (slide.kernel > largest_vector_kernel ? 1 : 0);
  return key * 2 + (slide.stride <= 2 && slide.padded() > widest_vector_row ? 1 : 0);
}

/// `outputs` is 0 where the whole axis is one window, or no window at all.
inline SizePattern adaptive_pattern(Index outputs, SizeHabits habits) {
  SizePattern pattern{.irregular = {{0, taps_that_show_order}}};
  if (outputs == torch::none) {
    pattern.irregular.push_back({widest_vector_row, widest_vector_row});
  } else if (outputs > 0) {
    // No input is long enough to reach a span that would overflow.
    const auto times = [&](Index factor) { return min(outputs, 2 * max_extent / factor) * factor; };
    pattern.period = outputs;
    pattern.irregular = {{0, times(taps_that_show_order)},
                         {times(largest_vector_kernel - 1), times(largest_vector_kernel + 1)}};
    pattern.key = [outputs](Index inputs) { return adaptive_key(inputs, outputs); };
  }
  if (habits.float_sizes && outputs != 0) {
    pattern.irregular.push_back({exact_in_float, max_extent});
    pattern.key = [alike = pattern.key](Index inputs) {
      return alike && inputs < exact_in_float ? alike(inputs) : inputs;
    };
  }
  return pattern;
}

/// The size that `output_size` or `output_shape` gives spatial axis `i`, or 0.
inline Index requested_size(const Layer& layer, int i, int rank) {
  const Dims sizes = layer.visit([](const auto& attributes) -> Dims {
    if constexpr (requires { attributes.output_size; }) return attributes.output_size;
    if constexpr (requires { attributes.output_shape; }) return attributes.output_shape;
    return {};
  });
  if (sizes.empty()) return 0;
  const Index size = sizes[static_cast<int>(max(sizes.size() - rank + i, 0))];
  return size == torch::none && is_adaptive(layer) ? size : min(max(size, 0), 2 * max_extent);
}

inline SizePattern spatial_pattern(const Layer& layer, const Node& node, int i, SizeHabits habits) {
  const Index requested = requested_size(layer, i, node.rank());
  if (is_adaptive(layer) || node.global) return adaptive_pattern(requested, habits);
  if (node.operation == Operation::conv_transpose) return transposed_pattern(node, i, requested);
  return sliding_pattern(layer, node, i, habits);
}

/// Reads into `node` those of the layer's attributes that do not depend on the input's sizes.
inline Status read_geometry(Layer layer, Shape input, Format format, Node& node) {
  POOLPROOF_TRY(add_batch_axis(layer, input));
  if (is_adaptive(layer)) {
    node = {.operation = layer.operation(), .input = input, .format = format};
    return {};
  }
  if (layer.is<torch::ConvTranspose>()) {
    torch::ConvTranspose unsized = layer.as<torch::ConvTranspose>();
    unsized.output_size = {};
    layer = Layer(layer.spatial_rank(), unsized);
  }
  const Result<Layer> translated = to_onnx(layer, input);
  POOLPROOF_TRY(translated);
  return read_node(*translated, input, newest_opset, format, node);
}

/// The cost of one comparison, where an ordinary one costs 1. It visits each window in the padding.
inline Index comparison_cost(const Layer& layer, const Node& node) {
  if (!node.is_pool() || node.global || is_adaptive(layer)) return 1;
  Index windows = 0;
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.slide(i);
    const Index pads = magnitude(slide.pads.begin) + magnitude(slide.pads.end);
    windows += (pads + most_cropped(node) + (node.is_same() ? slide.extent() : 0)) / slide.stride;
  }
  return 1 + windows / 16;
}

inline Status check_shape_range(const ShapeRange& range) {
  if (range.min.size() != range.max.size()) {
    return invalid({"input"}, " runs from ", range.min, " to ", range.max,
                   ", which differ in rank");
  }
  POOLPROOF_TRY(check_values("input", range.min, 0));
  POOLPROOF_TRY(check_values("input", range.max, 0));
  for (int a = 0; a < range.min.size(); ++a) {
    if (range.min[a] > range.max[a]) {
      return invalid({"input", a}, " runs from ", range.min[a], " to ", range.max[a],
                     ", which holds no size");
    }
  }
  return {};
}

/// The cells within which `expected` and `actual` compare alike at every shape of `range`.
inline Result<SizeGrid> size_grid(const Layer& layer, const ShapeRange& range,
                                  const Target& expected, const Target& actual, Format format) {
  POOLPROOF_TRY(check_shape_range(range));
  Node node;
  if (const Status read = read_geometry(layer, range.min, format, node); !read) {
    POOLPROOF_TRY(plan(layer, range.min, expected, format));  // Its words are the caller's own.
    return read.error();
  }
  SizeHabits habits;
  habits.add(expected, node);
  habits.add(actual, node);
  const int leading = range.min.size() - node.rank();
  Index cases = range.is_static() ? 1 : comparison_cost(layer, node);
  SizeGrid grid;
  for (int a = 0; a < range.min.size(); ++a) {
    SizePattern pattern{.irregular = {{0, 0}}};
    if (a == leading - 1) pattern = channel_pattern(layer, node, habits);
    if (a >= leading) pattern = spatial_pattern(layer, node, a - leading, habits);
    Result<AxisClasses> axis = classify(a, {range.min[a], range.max[a]}, pattern);
    POOLPROOF_TRY(axis);
    cases = min(cases, max_size_cases + 1) * static_cast<Index>(axis->smallest.size());
    if (cases > max_size_cases) {
      return unsupported({"input"}, " leaves more than ", max_size_cases,
                         " cases to decide for a kernel, stride or padding this large; fix an axis "
                         "or ask about a narrower range");
    }
    grid.add_axis(std::move(*axis));
  }
  return grid;
}

}  // namespace poolproof::detail
