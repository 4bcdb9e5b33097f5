#include "atlas/subjects.hpp"

#include <initializer_list>

#include <poolproof/core/conv_plan.hpp>

namespace poolproof::atlas {
namespace {

using onnx::AutoPad;
using Subjects = std::vector<Subject>;

/// A kernel along one axis.
struct Geometry {
  Index kernel;
  Index stride;
  Index dilation;
};

/// Every geometry up to `most`.
std::vector<Geometry> geometries(Geometry most) {
  std::vector<Geometry> all;
  for (Index kernel = 1; kernel <= most.kernel; ++kernel) {
    for (Index stride = 1; stride <= most.stride; ++stride) {
      for (Index dilation = 1; dilation <= most.dilation; ++dilation) {
        all.push_back({kernel, stride, dilation});
      }
    }
  }
  return all;
}

std::vector<Shape> lengths(Index most) {
  std::vector<Shape> shapes;
  for (Index length = 1; length <= most; ++length) shapes.push_back({1, 1, length});
  return shapes;
}

/// 8 and 16 channels are where optimisers change kernels.
std::vector<Shape> images() {
  return {{1, 1, 1, 1}, {1, 1, 1, 2}, {1, 1, 2, 1},  {1, 1, 3, 3},
          {1, 1, 4, 5}, {1, 8, 1, 2}, {1, 16, 1, 2}, {1, 16, 4, 4}};
}

std::vector<Shape> volumes() { return {{1, 1, 1, 1, 2}, {1, 1, 3, 3, 3}, {1, 1, 4, 3, 5}}; }

/// An attribute that is left out where it has its default, since old opsets lack some.
Dims unless_all(Index usual, const Dims& values) {
  return detail::all_equal(values, usual) ? Dims{} : values;
}

/// One way to pad a node.
struct Padding {
  Dims pads{};
  AutoPad auto_pad = AutoPad::notset;
};

std::vector<Padding> auto_paddings() {
  return {{{}, AutoPad::same_upper}, {{}, AutoPad::same_lower}, {{}, AutoPad::valid}};
}

/// Each auto_pad, and each pair of 1-D pads up to `most`.
std::vector<Padding> paddings(Index most) {
  std::vector<Padding> all = auto_paddings();
  for (Index begin = 0; begin <= most; ++begin) {
    for (Index end = 0; end <= most; ++end) all.push_back({unless_all(0, {begin, end})});
  }
  return all;
}

void add_torch_pools(Subjects& all, const torch::MaxPool& o, const std::vector<Shape>& inputs) {
  const int rank = inputs[0].size() - 2;
  for (const bool ceil_mode : {false, true}) {
    all.push_back(
        {{rank, torch::MaxPool{o.kernel_size, o.stride, o.padding, o.dilation, ceil_mode}},
         inputs});
    if (!detail::all_equal(o.dilation, 1)) continue;
    for (const bool counts_pads : {true, false}) {
      all.push_back(
          {{rank, torch::AvgPool{o.kernel_size, o.stride, o.padding, ceil_mode, counts_pads}},
           inputs});
    }
  }
}

void add_onnx_pools(Subjects& all, const Dims& kernel, const Dims& strides, const Dims& dilations,
                    const Padding& padding, const std::vector<Shape>& inputs) {
  const Dims dilated = unless_all(1, dilations);
  for (const Index ceil_mode : {0, 1}) {
    all.push_back(
        {onnx::MaxPool{kernel, strides, padding.pads, dilated, padding.auto_pad, ceil_mode},
         inputs});
    for (const Index counts_pads : {0, 1}) {
      all.push_back({onnx::AveragePool{kernel, strides, padding.pads, dilated, padding.auto_pad,
                                       ceil_mode, counts_pads},
                     inputs});
    }
  }
}

void add_pools_1d(Subjects& all) {
  for (const auto [kernel, stride, dilation] : geometries({5, 4, 2})) {
    for (Index pad = 0; pad <= kernel / 2; ++pad) {
      add_torch_pools(all, {kernel, stride, pad, dilation}, lengths(10));
    }
  }
  for (const auto [kernel, stride, dilation] : geometries({4, 3, 2})) {
    for (const Padding& padding : paddings(kernel - 1)) {
      add_onnx_pools(all, kernel, stride, dilation, padding, lengths(7));
    }
  }
}

void add_pools_2d_and_3d(Subjects& all) {
  for (const Geometry& h : geometries({3, 2, 1})) {
    for (const Geometry& w : geometries({3, 2, 1})) {
      for (Index pad_h = 0; pad_h <= h.kernel / 2; ++pad_h) {
        for (Index pad_w = 0; pad_w <= w.kernel / 2; ++pad_w) {
          add_torch_pools(all, {{h.kernel, w.kernel}, {h.stride, w.stride}, {pad_h, pad_w}},
                          images());
        }
      }
    }
  }
  for (const auto [kernel, stride, dilation] : geometries({3, 3, 1})) {
    std::vector<Padding> choices = auto_paddings();
    choices.emplace_back();
    if (kernel > 1) choices.insert(choices.end(), {{{1, 0, 1, 0}}, {{0, 1, 1, 0}}, {{1, 1, 1, 1}}});
    for (const Padding& padding : choices) {
      add_onnx_pools(all, {kernel, kernel}, {stride, stride}, {}, padding, images());
    }
    const Index pad = kernel / 2;
    add_torch_pools(all, {kernel, stride, {pad, 0, pad}}, volumes());
    add_onnx_pools(all, Dims::repeat(3, kernel), Dims::repeat(3, stride), {},
                   {Dims::repeat(6, pad)}, volumes());
  }
}

void add_adaptive_pools(Subjects& all) {
  for (Index outputs = 1; outputs <= 7; ++outputs) {
    for (const std::vector<Shape>& inputs : {lengths(15), images(), volumes()}) {
      const int rank = inputs[0].size() - 2;
      all.push_back({{rank, torch::AdaptiveAvgPool{outputs}}, inputs});
      all.push_back({{rank, torch::AdaptiveMaxPool{outputs}}, inputs});
    }
  }
  all.push_back({onnx::GlobalAveragePool{}, images()});
  all.push_back({onnx::GlobalMaxPool{}, images()});
  all.push_back({onnx::GlobalMaxPool{}, {{2, 1, 1, 2}}});
}

void add_convolutions(Subjects& all) {
  for (const auto [kernel, stride, dilation] : geometries({3, 4, 2})) {
    const Shape weight{1, 1, kernel};
    for (const torch::Padding& padding :
         std::initializer_list<torch::Padding>{0, 1, 2, torch::NamedPadding::same}) {
      all.push_back({torch::conv1d({weight, stride, padding, dilation}), lengths(6)});
    }
    for (const auto& [pads, auto_pad] : paddings(2)) {
      all.push_back(
          {onnx::Conv{weight, {}, stride, pads, unless_all(1, dilation), auto_pad}, lengths(6)});
    }
  }
}

/// `node` with output sizes from two short of its natural one to three beyond.
void add_output_shapes(Subjects& all, onnx::ConvTranspose node, Geometry geometry, Index extra) {
  for (Index length = 1; length <= 3; ++length) {
    const detail::ConvAxis axis{length, 1, geometry.kernel, geometry.stride, geometry.dilation};
    const Index natural = axis.uncropped() + extra;
    for (Index size = detail::max(natural - 2, 1); size <= natural + 3; ++size) {
      node.output_shape = size;
      all.push_back({node, {{1, 1, length}}});
    }
  }
}

void add_transposed_convolutions(Subjects& all) {
  const std::vector<Shape> squares = {{1, 1, 1, 1}, {1, 1, 2, 2}};
  for (const Geometry& geometry : geometries({3, 3, 2})) {
    const auto [kernel, stride, dilation] = geometry;
    for (Index extra = 0; extra < detail::max(stride, dilation); ++extra) {
      for (Index pad = 0; pad <= 2; ++pad) {
        all.push_back({torch::conv_transpose1d({{1, 1, kernel}, stride, pad, extra, 1, dilation}),
                       lengths(4)});
        all.push_back({torch::conv_transpose2d(
                           {{1, 1, kernel, kernel}, stride, pad, {0, extra}, 1, dilation}),
                       squares});
      }
      onnx::ConvTranspose node{.weight = {1, 1, kernel},
                               .strides = stride,
                               .dilations = unless_all(1, dilation),
                               .output_padding = unless_all(0, extra)};
      for (const Padding& padding : paddings(2)) {
        node.pads = padding.pads;
        node.auto_pad = padding.auto_pad;
        all.push_back({node, lengths(4)});
        if (node.pads.empty()) add_output_shapes(all, node, geometry, extra);
      }
    }
  }
  for (Index size = 1; size <= 5; ++size) {
    all.push_back(
        {onnx::ConvTranspose{.weight = {1, 1, 1, 1}, .output_shape = {2, size}}, squares});
  }
}

/// Options, types and sizes that need no sweep of their own.
void add_rarities(Subjects& all) {
  for (const Index divisor : {1, 2, 4}) {
    for (const Index kernel : {1, 2}) {
      all.push_back(
          {torch::avg_pool2d({.kernel_size = kernel, .divisor_override = divisor}), images()});
    }
  }
  all.push_back({torch::max_pool1d({.kernel_size = 2, .return_indices = true}), lengths(4)});
  all.push_back({onnx::MaxPool{.kernel_shape = 2, .indices = true}, lengths(4)});
  all.push_back(
      {onnx::MaxPool{.kernel_shape = {1, 2}, .strides = {1, 1}, .indices = true}, {{1, 2, 1, 2}}});
  all.push_back({onnx::MaxPool{.kernel_shape = 2, .strides = 2, .pads = {1, 1}, .indices = true},
                 lengths(4)});
  all.push_back({torch::max_pool3d({.kernel_size = {1, 1, 2}}), {{2, 1, 1, 1, 2}}});
  all.push_back({onnx::ConvTranspose{.weight = {1, 1, 2, 1, 1}, .kernel_shape = {2, 1, 1}},
                 {{1, 1, 1, 1, 1}}});
  all.push_back({onnx::ConvTranspose{.weight = {4, 1, 1, 2}, .group = 2, .output_shape = {1, 2}},
                 {{1, 4, 1, 1}}});
  all.push_back({torch::avg_pool2d({.kernel_size = {16, 6250}}), {{1, 1, 16, 6250}}});
  for (Index pad = 1; pad <= 3; ++pad) add_onnx_pools(all, pad, 1, {}, {{pad, pad}}, lengths(3));
  // The shortest axis on which float32 miscounts these windows.
  const std::vector<Shape> long_axis = {{1, 1, (Index{1} << 24) + 2}};
  add_torch_pools(all, {1, 1}, long_axis);
  for (const DType dtype : all_dtypes) {
    if (dtype == DType::float32) continue;
    all.push_back({torch::avg_pool1d({.kernel_size = 2}), lengths(3), {dtype}});
    all.push_back({torch::max_pool2d({.kernel_size = 2}), images(), {dtype}});
    all.push_back({onnx::AveragePool{.kernel_shape = 2}, lengths(3), {dtype}});
  }
}

/// What is particular to Lp pooling. Its windows are those of the other pools.
void add_lp_pools(Subjects& all) {
  for (const Index p : {1, 2}) {
    for (const Index kernel : {1, 2, 3}) {
      for (const bool ceil_mode : {false, true}) {
        all.push_back(
            {torch::lp_pool1d({static_cast<double>(p), kernel, {}, ceil_mode}), lengths(6)});
      }
    }
    all.push_back({onnx::GlobalLpPool{p}, lengths(3)});
  }
}

void add_unpooling(Subjects& all) {
  all.push_back({torch::max_unpool1d({.kernel_size = 2}), {{1, 1, 1}, {1, 2, 1}, {2, 1, 2}}});
  for (Index size = 3; size <= 5; ++size) {
    all.push_back({torch::max_unpool1d({.kernel_size = 2, .output_size = size}), {{1, 1, 2}}});
  }
}

/// What is particular to 8-bit integers.
void add_quantized_pools(Subjects& all) {
  const Format bytes = {DType::uint8};
  onnx::AveragePool pool{.kernel_shape = 2, .strides = 2, .ceil_mode = 1, .count_include_pad = 1};
  all.push_back({onnx::QDQAveragePool{pool}, lengths(4), bytes, false, 19});
  pool = {.kernel_shape = 2, .dilations = 1};
  all.push_back({onnx::QDQAveragePool{pool}, lengths(3), bytes, false, 19});
  all.push_back({onnx::MaxPool{.kernel_shape = 2, .indices = true}, lengths(3), bytes, false, 12});
}

void add_forbidden_nodes(Subjects& all) {
  const auto add = [&](const Layer& layer) { all.push_back({layer, lengths(5), {}, true}); };
  add(onnx::MaxPool{.kernel_shape = 2, .pads = {1, 1}, .auto_pad = AutoPad::valid});
  add(onnx::AveragePool{.kernel_shape = 2, .pads = {1, 1}, .auto_pad = AutoPad::same_upper});
  add(onnx::MaxPool{.kernel_shape = 2, .strides = 2, .ceil_mode = 2});
  add(onnx::MaxPool{.kernel_shape = 1, .pads = {-1, 0}});
  add(onnx::ConvTranspose{.weight = {1, 1, 2}, .output_padding = -1});
  add(onnx::ConvTranspose{.weight = {1, 1, 2}, .pads = {-1, 0}});
  add(onnx::ConvTranspose{.weight = {1, 1, 2}, .output_padding = 1});
  add(onnx::ConvTranspose{.weight = {1, 1, 2}, .output_shape = {1, 1, 3}});
}

}  // namespace

std::vector<Subject> subjects() {
  Subjects all;
  add_pools_1d(all);
  add_pools_2d_and_3d(all);
  add_adaptive_pools(all);
  add_convolutions(all);
  add_transposed_convolutions(all);
  add_rarities(all);
  add_forbidden_nodes(all);
  const std::size_t earlier = all.size();
  add_lp_pools(all);
  add_unpooling(all);
  // From here on these operators have all of their attributes.
  for (std::size_t i = earlier; i < all.size(); ++i) all[i].oldest_opset = 18;
  add_quantized_pools(all);
  return all;
}

}  // namespace poolproof::atlas
