// What a layer is meant to compute, at enough sizes to stand for a whole range.
//
// Sizes at which the baseline refuses the input, or gives an empty output, do not count.
#pragma once

#include <vector>

#include <poolproof/analysis/size_patterns.hpp>
#include <poolproof/rewrites/operators.hpp>
#include <poolproof/rules.hpp>

namespace poolproof::detail::rewrites {

/// On a dynamic axis, the stride and the pads may add up to this much.
inline constexpr Index max_dynamic_period = Index{1} << 15;

/// A pool's pads alone are held lower: each of that many sizes has that many windows to look at.
inline constexpr Index max_dynamic_pool_pads = Index{1} << 12;

constexpr bool is_adaptive(const Layer& layer) { return layer.is_adaptive() || layer.is_global(); }

/// The sizes to try along each axis.
///
/// Output sizes and borders repeat with the stride once the kernel fits, so the sizes from just
/// before that to two strides after the input alone holds the kernel show everything that happens.
inline Result<ShapeRange> sizes_to_try(const Layer& layer, const ShapeRange& range) {
  ShapeRange tried = range;
  tried.min[0] = tried.max[0] = min(max(range.min[0], 1), range.max[0]);
  tried.min[1] = tried.max[1] = min(max(range.min[1], 1), range.max[1]);
  if (is_adaptive(layer)) {
    constexpr Index adaptive_sizes = 16;
    for (int i = 2; i < range.min.size(); ++i) {
      tried.max[i] = min(range.max[i], range.min[i] + adaptive_sizes);
    }
    return tried;
  }
  Node node;
  POOLPROOF_TRY(read_geometry(layer, range.min, {}, node));
  const bool transposed =
      node.operation == Operation::conv_transpose || node.operation == Operation::max_unpool;
  if (node.operation == Operation::max_unpool) {
    // Several planes show how the indices are numbered, and an output_shape fixes their count.
    for (const int a : {0, 1}) {
      const Index wanted = node.output_shape.empty() ? 2 : node.output_shape[a];
      tried.min[a] = tried.max[a] = min(max(range.min[a], wanted), range.max[a]);
    }
  }
  if (is_convolution(node.operation) && range.min[1] != range.max[1]) {
    const bool fits = product_fits(node.weight[1], node.group);
    const Index channels = transposed || !fits ? node.weight[0] : node.weight[1] * node.group;
    tried.min[1] = tried.max[1] = min(max(range.min[1], channels), range.max[1]);
  }
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = node.slide(i);
    const Index least = range.min[i + 2];
    const Index most = range.max[i + 2];
    const Index pads = node.is_same() ? slide.extent() : max(slide.pads.begin + slide.pads.end, 0);
    if (least != most && slide.stride + pads > max_dynamic_period) {
      return no_rewrite("input", "the stride and pads of dynamic axis ", i + 2, " add up to ",
                        slide.stride + pads, ", but the limit is ", max_dynamic_period);
    }
    if (least != most && node.is_pool() && pads > max_dynamic_pool_pads) {
      return no_rewrite("input", "the pads of dynamic axis ", i + 2, " add up to ", pads,
                        ", but the limit is ", max_dynamic_pool_pads);
    }
    const Index fits = transposed ? pads : slide.extent();
    tried.min[i + 2] = min(max(least, fits - pads - slide.stride), most);
    tried.max[i + 2] = min(max(least, fits) + 2 * slide.stride, most);
    if (const Index wanted = requested_size(layer, i, node.rank());
        wanted > 0 && node.operation == Operation::max_unpool) {
      // The one or two sizes whose usual output lies within a stride of the wanted one.
      const Index beyond_first =
          wanted - unpooled_size({1, slide.kernel, slide.stride, 1, slide.pads});
      tried.min[i + 2] = min(max(floor_div(beyond_first, slide.stride) + 1, least), most);
      tried.max[i + 2] = min(max(ceil_div(beyond_first, slide.stride) + 1, least), most);
    }
  }
  return tried;
}

struct Expected {
  Shape smallest;  ///< The least size that counts on each spatial axis.
  /// On the largest tried shape, then with each axis varied in turn, and last on `smallest`.
  std::vector<Plan> plans{};
};

/// Requires a range with a batch axis.
inline Result<Expected> find_expected(const Layer& layer, const ShapeRange& range,
                                      const Target& baseline, DType dtype) {
  const Result<ShapeRange> tried = sizes_to_try(layer, range);
  POOLPROOF_TRY(tried);
  std::vector<Shape> shapes = {tried->max};
  for (int i = 2; i < tried->max.size(); ++i) {
    for (Shape shape = tried->max; --shape[i] >= tried->min[i];) shapes.push_back(shape);
  }
  Expected expected{tried->max};
  const auto plan_on = [&](const Shape& shape) { return plan(layer, shape, baseline, {dtype}); };
  POOLPROOF_TRY(plan_on(tried->max));
  const auto add = [&](const Shape& shape) {
    const Result<Plan> planned = plan_on(shape);
    if (!planned) return;
    if (element_count(planned->output_shape()) == 0 && !expected.plans.empty()) return;
    expected.plans.push_back(*planned);
    for (int i = 2; i < shape.size(); ++i)
      expected.smallest[i] = min(expected.smallest[i], shape[i]);
  };
  for (const Shape& shape : shapes) add(shape);
  if (expected.smallest != tried->max) add(expected.smallest);
  return expected;
}

}  // namespace poolproof::detail::rewrites
