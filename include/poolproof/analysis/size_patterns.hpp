// Where the rules are periodic in an input size, and where they are not. docs/every-size.md proves
// each bound. A rule that compares a size with a new threshold declares it in its
// runtime's `SizeDependence`.
#pragma once

#include <algorithm>
#include <vector>

#include <poolproof/analysis/size_classes.hpp>
#include <poolproof/attributes.hpp>
#include <poolproof/rules.hpp>

namespace poolproof::detail {

/// Orders of addition cannot be told apart on fewer taps than this, and can on any more.
inline constexpr Index taps_that_show_order = 4;

/// While slack + stride stays within this, a size that is computed in float32 is exact.
inline constexpr Index exact_in_float = (Index{1} << 23) + (Index{1} << 21);

/// What the sides of a comparison ask about sizes, taken together. See `SizeDependence`.
struct Thresholds {
  struct Row {
    Index limit;
    Index largest_stride;
  };

  std::vector<Index> lengths{};
  std::vector<Index> kernels{};
  std::vector<Row> rows{};
  std::vector<Index> planes{};
  std::vector<Index> unpooled_planes{};
  std::vector<Index> channel_blocks{};
  Index channel_vector = 0;
  bool float_sizes = false;
  Index few_images = 0;
  Index few_channels = 0;
  bool short_inputs = false;
  bool remainders = false;

  void add(const Target& target, Node node) {
    node.opset = target.opset();
    add(runtime_of(target).size_dependence(node, target));
  }

  /// Finer classes do no harm. With these, the sizes that are offered for tests always include
  /// those at which PyTorch, and for adaptive pooling the default runtime, change kernels.
  void add_common_kernels(const Node& node) {
    add(defining_target(Dialect::torch), node);
    if (!node.global) return;
    const SizeDependence usual =
        runtime_of(default_runtime()).size_dependence(node, default_runtime());
    add({.kernels = usual.kernels, .rows = usual.rows, .row_stride = usual.row_stride});
  }

  void add(const SizeDependence& more) {
    const auto append = [](std::vector<Index>& to, const Dims& from) {
      for (const Index limit : from) {
        if (std::find(to.begin(), to.end(), limit) == to.end()) to.push_back(limit);
      }
    };
    append(lengths, more.lengths);
    append(kernels, more.kernels);
    for (const Index limit : more.rows) rows.push_back({limit, more.row_stride});
    append(planes, more.planes);
    append(unpooled_planes, more.unpooled_planes);
    append(channel_blocks, more.channel_blocks);
    channel_vector = max(channel_vector, more.channel_vector);
    float_sizes = float_sizes || more.float_sizes;
    few_images = max(few_images, more.few_images);
    few_channels = max(few_channels, more.few_channels);
    short_inputs = short_inputs || more.short_inputs;
    remainders = remainders || more.remainders;
  }

  /// The number of `rows` limits that apply to a slide and that it is past.
  [[nodiscard]] Index rows_passed(const Slide& slide) const {
    return std::count_if(rows.begin(), rows.end(), [&](Row row) {
      return slide.stride <= row.largest_stride && slide.padded() > row.limit;
    });
  }
};

/// A key leaves this much room for a count of the limits that a size is past.
inline constexpr Index most_limits = 4 * Dims::capacity + 1;

inline Index count_below(const std::vector<Index>& limits, Index size) {
  return std::count_if(limits.begin(), limits.end(), [&](Index limit) { return limit < size; });
}

/// The batch mostly matters only in being empty, and for unpooling in being more than one plane.
inline SizePattern batch_pattern(const Node& node, const Thresholds& thresholds) {
  if (node.operation != Operation::max_unpool) return {.irregular = {{0, thresholds.few_images}}};
  return {.irregular = {{0, 1}, {node.output_shape[0], node.output_shape[0]}}};
}

inline SizePattern channel_pattern(const Node& node, const Thresholds& thresholds) {
  Index fixed = 0;  // The only count that fits the weight or the output's shape.
  if (is_convolution(node.operation))
    fixed =
        node.operation == Operation::conv_transpose ? node.weight[0] : node.weight[1] * node.group;
  if (node.operation == Operation::max_unpool) fixed = node.output_shape[1];
  const Index few = max(max(thresholds.channel_vector, thresholds.few_channels),
                        node.operation == Operation::max_unpool ? 1 : 0);
  SizePattern pattern{.period = max(thresholds.channel_vector, 1),
                      .irregular = {{0, few}, {fixed, fixed}}};
  for (const Index block : thresholds.channel_blocks)
    pattern.period = common_period(pattern.period, block);
  if (thresholds.channel_vector > 0 || thresholds.channel_blocks.empty()) return pattern;
  pattern.key = [fixed, few, blocks = thresholds.channel_blocks](Index channels) {
    if (channels <= few || channels == fixed) return -1 - channels;
    Index key = 0;
    for (const Index block : blocks) key = key * 2 + (channels % block == 0 ? 1 : 0);
    return key;
  };
  return pattern;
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
inline Index unpadded_key(const Slide& slide, const Thresholds& thresholds) {
  const Index steps = floor_div(slide.slack(), slide.stride);
  const Index last_start = ceil_div(slide.slack(), slide.stride) * slide.stride;
  Index key = min(max(steps, -3), 0) + 3;
  key = key * 3 + min(slide.slack() - steps * slide.stride, 2);
  key = key * 3 + min(max(last_start - slide.input, -1), 1) + 1;
  key = key * (taps_that_show_order + 1) + min(slide.input, taps_that_show_order);
  key = key * 2 + (slide.stride == 1 && slide.slack() == 0 ? 1 : 0);
  return key * most_limits + thresholds.rows_passed(slide);
}

inline SizePattern sliding_pattern(const Layer& layer, const Node& node, int i,
                                   const Thresholds& thresholds) {
  const Slide slide = node.slide(i);
  const SizeSpan pads = total_padding(node, i);
  // Below this, every formula gives a negative size. SAME always leaves an output.
  const Index too_short = node.is_same() ? 0 : slide.extent() - pads.last - 2 * slide.stride;
  const Index settled = slide.extent() + slide.stride + most_cropped(node);
  SizePattern pattern{.period = slide.stride, .irregular = {{0, 0}, {too_short, settled - 1}}};
  for (const auto [limit, largest_stride] : thresholds.rows) {
    if (i == 0 || i != node.rank() - 1 || slide.stride > largest_stride) continue;
    pattern.irregular.push_back({limit - pads.last, limit - pads.first});
  }
  SizeSpan exact{0, max_extent};
  if (node.is_pool() && thresholds.float_sizes) {
    exact = {slide.extent() - pads.first + slide.stride - exact_in_float,
             slide.extent() - pads.last - slide.stride + exact_in_float};
    pattern.irregular.push_back({0, exact.first - 1});
    pattern.irregular.push_back({exact.last + 1, max_extent});
  }
  const bool fixed_divisor =
      layer.is<torch::AvgPool>() && layer.as<torch::AvgPool>().divisor_override.has_value();
  if (all_equal(node.pads, 0) && !node.has_auto_pad() && slide.dilation == 1 && !fixed_divisor &&
      !thresholds.remainders) {
    if (thresholds.short_inputs) exact.first = max(exact.first, settled);
    pattern.key = [slide, exact, thresholds](Index size) {
      if (size < exact.first || size > exact.last) return -1 - size;
      return unpadded_key({size, slide.kernel, slide.stride}, thresholds);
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
inline Index adaptive_key(Index inputs, Index outputs, const Thresholds& thresholds) {
  if (inputs <= 1) return -1 - inputs;
  const Slide slide = slide_for_adaptive(inputs, outputs);
  if (slide.kernel == 0) return 0;
  Index key = min(slide.kernel, taps_that_show_order);
  key = key * 4 + (slide.kernel - slide.stride) * 2 + slide.pads.begin;
  key = key * most_limits + count_below(thresholds.kernels, slide.kernel);
  return key * most_limits + thresholds.rows_passed(slide);
}

/// `outputs` is 0 where the whole axis is one window, or no window at all.
inline SizePattern adaptive_pattern(Index outputs, const Thresholds& thresholds) {
  SizePattern pattern{.irregular = {{0, taps_that_show_order}}};
  if (outputs == torch::none) {
    for (const Thresholds::Row row : thresholds.rows)
      pattern.irregular.push_back({row.limit, row.limit});
  } else if (outputs > 0) {
    // No input is long enough to reach a span that would overflow.
    const auto times = [&](Index factor) { return min(outputs, 2 * max_extent / factor) * factor; };
    pattern.period = outputs;
    pattern.irregular = {{0, times(taps_that_show_order)}};
    for (const Index limit : thresholds.kernels)
      pattern.irregular.push_back({times(max(limit - 1, 1)), times(limit + 1)});
    for (const auto [limit, largest_stride] : thresholds.rows) {
      if ((limit - 2) / outputs <= largest_stride) pattern.irregular.push_back({limit - 2, limit});
    }
    pattern.key = [outputs, thresholds](Index inputs) {
      return adaptive_key(inputs, outputs, thresholds);
    };
  }
  if (thresholds.float_sizes && outputs != 0) {
    pattern.irregular.push_back({exact_in_float, max_extent});
    pattern.key = [alike = pattern.key](Index inputs) {
      return alike && inputs < exact_in_float ? alike(inputs) : inputs;
    };
  }
  return pattern;
}

/// A limit on the cells of an unpooled plane couples the axes. Along one of them, sizes whose
/// outputs leave equal room for the other axes are alike.
inline void add_unpooled_planes(SizePattern& pattern, const Slide& slide,
                                const std::vector<Index>& limits) {
  if (limits.empty()) return;
  const Index largest = min(*std::max_element(limits.begin(), limits.end()), max_extent);
  pattern.key = [slide, limits, own = pattern.irregular](Index size) {
    const auto holds = [&](SizeSpan span) { return size >= span.first && size <= span.last; };
    if (limits.size() > 1 || std::any_of(own.begin(), own.end(), holds) ||
        !product_fits(size, slide.stride))
      return -1 - size;
    return limits[0] / max(unpooled_size({size, slide.kernel, slide.stride, 1, slide.pads}), 1);
  };
  pattern.irregular.push_back(
      {0, (largest + magnitude(slide.pads.begin + slide.pads.end)) / slide.stride + 2});
}

/// The size that `output_size` or `output_shape` gives spatial axis `i`, or 0.
inline Index requested_size(Layer layer, int i, int rank) {
  const Dims* sizes = member_with<Dims>(layer, Field::requested_size);
  if (sizes == nullptr || sizes->empty()) return 0;
  const Index size = (*sizes)[static_cast<int>(max(sizes->size() - rank + i, 0))];
  return size == torch::none && layer.is_adaptive() ? size : min(max(size, 0), 2 * max_extent);
}

inline SizePattern formula_pattern(const Layer& layer, const Node& node, int i,
                                   const Thresholds& thresholds) {
  const Index requested = requested_size(layer, i, node.rank());
  switch (node.operation) {
    case Operation::conv_transpose:
    case Operation::max_unpool: {
      SizePattern pattern = transposed_pattern(node, i, requested);
      add_unpooled_planes(pattern, node.slide(i), thresholds.unpooled_planes);
      return pattern;
    }
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
    case Operation::conv:
      break;
  }
  return node.global ? adaptive_pattern(requested, thresholds)
                     : sliding_pattern(layer, node, i, thresholds);
}

inline SizePattern spatial_pattern(const Layer& layer, const Node& node, int i,
                                   const Thresholds& thresholds) {
  SizePattern pattern = formula_pattern(layer, node, i, thresholds);
  for (const Index limit : thresholds.lengths) pattern.irregular.push_back({limit, limit});
  // A limit on the plane couples the axes, and sizes of equal limit / size leave equal room.
  for (const Index limit : thresholds.planes) {
    for (Index size = 1; size <= limit; size = limit / (limit / size) + 1) {
      pattern.irregular.push_back({limit / (limit / size), limit / (limit / size)});
    }
  }
  if (!thresholds.lengths.empty() || !thresholds.planes.empty()) pattern.key = nullptr;
  return pattern;
}

/// Reads into `node` those of the layer's attributes that do not depend on the input's sizes.
inline Status read_geometry(Layer layer, Shape input, Format format, Node& node) {
  POOLPROOF_TRY(add_batch_axis(layer, input));
  if (layer.is_adaptive()) {
    node = {.operation = layer.operation(),
            .input = input,
            .format = format,
            .global = true,
            .indices = has_indices(layer)};
    return {};
  }
  // PyTorch holds the size that is asked for against the input's.
  Dims* requested = member_with<Dims>(layer, Field::requested_size);
  if (requested != nullptr && layer.dialect() == Dialect::torch) *requested = {};
  const Result<Layer> translated = node_with_windows_of(layer, input);
  POOLPROOF_TRY(translated);
  return read_layer_node(*translated, input, newest_opset, format, node);
}

/// The cost of one comparison, where an ordinary one costs 1. It visits each window in the padding.
inline Index comparison_cost(const Node& node) {
  if (!node.is_pool() || node.global) return 1;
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

/// One pattern for each axis of an input, and the cost of a comparison on it.
struct SizePatterns {
  std::vector<SizePattern> axes;
  Index cost = 1;
};

inline Result<SizePatterns> size_patterns(const Layer& layer, const ShapeRange& range,
                                          const Target& expected, const Target& actual,
                                          Format format) {
  POOLPROOF_TRY(check_shape_range(range));
  Node node;
  if (const Status read = read_geometry(layer, range.min, format, node); !read) {
    POOLPROOF_TRY(plan(layer, range.min, expected, format));  // Its words are the caller's own.
    return read.error();
  }
  Thresholds thresholds;
  thresholds.add(expected, node);
  thresholds.add(actual, node);
  thresholds.add_common_kernels(node);
  SizePatterns patterns{{}, comparison_cost(node)};
  if (range.min.size() == node.rank() + 2) patterns.axes.push_back(batch_pattern(node, thresholds));
  patterns.axes.push_back(channel_pattern(node, thresholds));
  for (int i = 0; i < node.rank(); ++i)
    patterns.axes.push_back(spatial_pattern(layer, node, i, thresholds));
  return patterns;
}

/// The cells within which `expected` and `actual` compare alike at every shape of `range`.
inline Result<SizeGrid> size_grid(const Layer& layer, const ShapeRange& range,
                                  const Target& expected, const Target& actual, Format format) {
  const Result<SizePatterns> patterns = size_patterns(layer, range, expected, actual, format);
  POOLPROOF_TRY(patterns);
  Index cases = range.is_static() ? 1 : patterns->cost;
  SizeGrid grid;
  for (int a = 0; a < range.min.size(); ++a) {
    const SizePattern& pattern = patterns->axes[static_cast<std::size_t>(a)];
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
