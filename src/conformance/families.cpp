// Part of suite version 2. Users' results are tied to its cases: never edit one, add a version.
#include "conformance/families.hpp"

#include <algorithm>

namespace poolproof::conformance::internal {
namespace {

struct Traits {
  Family family;
  Operation operation;
  enum Windows : std::uint8_t { slide, adapt, whole } windows = slide;
  bool indices = false;
  bool quantized = false;
};

constexpr Traits families[] = {
    {Family::average, Operation::average_pool},
    {Family::maximum, Operation::max_pool},
    {Family::indexed_maximum, Operation::max_pool, Traits::slide, true},
    {Family::adaptive_average, Operation::average_pool, Traits::adapt},
    {Family::adaptive_maximum, Operation::max_pool, Traits::adapt},
    {Family::indexed_adaptive_maximum, Operation::max_pool, Traits::adapt, true},
    {Family::global_average, Operation::average_pool, Traits::whole},
    {Family::global_maximum, Operation::max_pool, Traits::whole},
    {Family::norm, Operation::lp_pool},
    {Family::global_norm, Operation::lp_pool, Traits::whole},
    {Family::unpool, Operation::max_unpool},
    {Family::narrowing, Operation::conv_transpose},
    {Family::widening, Operation::conv_transpose},
    {Family::dense, Operation::conv_transpose},
    {Family::depthwise, Operation::conv_transpose},
    {Family::quantized, Operation::average_pool, Traits::slide, false, true},
    {Family::global_quantized, Operation::average_pool, Traits::whole, false, true}};

const Traits& traits_of(Family family) { return families[static_cast<std::size_t>(family)]; }

bool takes(const Traits& traits, DType dtype) {
  if (traits.quantized) return element_size(dtype) == 1;
  if (is_floating(dtype)) return true;
  if (traits.windows != Traits::slide) return false;
  return traits.operation == Operation::max_pool ||
         (traits.operation == Operation::average_pool && dtype == DType::int64);
}

Recipe slid(const Traits& traits, Stencil w, const Shape& shape, Random& random) {
  const bool is_pool = is_pooling(traits.operation);
  // PyTorch's Lp pooling has no padding.
  if (traits.operation == Operation::lp_pool) w.pad = 0;
  Axes axes;
  for (int a = 2; a < shape.size(); ++a) {
    const Index size = shape[a];
    const Index reach = (size - 1) * w.stride + w.kernel - 2 * w.pad;
    Axis& axis = axes.emplace_back(Axis{size, w.kernel, w.stride, w.pad, w.pad});
    // With ceil_mode, the last window overhangs.
    if (is_pool) axis.input = std::max(reach - (w.ceil_mode && size > 1 ? 1 : 0), size);
    // PyTorch's avg_pool3d takes no input that is shorter than the kernel.
    if (traits.operation == Operation::average_pool && shape.size() == 5)
      axis.input = std::max(axis.input, w.kernel);
    if (!is_pool && reach < size) axis.begin = axis.end = w.pad - 1;
    if (traits.operation == Operation::conv_transpose)
      axis.output_padding = random.between(0, w.stride - 1);
  }
  Recipe r = sliding(traits.operation, axes, is_pool && w.ceil_mode);
  r.count_include_pad = traits.operation == Operation::average_pool && random.one_in(2);
  return r;
}

}  // namespace

std::vector<Variant> all_variants() {
  std::vector<Variant> variants;
  for (const Traits& traits : families) {
    for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                              DType::int64, DType::int8, DType::uint8}) {
      for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
        if (takes(traits, dtype)) variants.push_back({traits.family, {dtype, layout}});
      }
    }
  }
  return variants;
}

bool has_kernel_size(Family family) { return traits_of(family).windows == Traits::slide; }

Recipe sized(const Variant& variant, Stencil stencil, const Shape& shape, Random& random) {
  const Traits& traits = traits_of(variant.family);
  Recipe r = adaptive(traits.operation, {}, {});
  if (traits.windows == Traits::slide) r = slid(traits, stencil, shape, random);
  for (int a = 2; a < shape.size() && traits.windows != Traits::slide; ++a) {
    const bool adapts = traits.windows == Traits::adapt;
    // Windows of one size, or of two that overlap.
    r.input.push_back(!adapts               ? shape[a]
                      : stencil.kernel == 2 ? 2 * shape[a]
                                            : shape[a] * 4 / 3 + 1);
    r.output_size.push_back(adapts ? shape[a] : 1);
  }
  r.input[0] = shape[0];
  r.input[1] = variant.family == Family::widening ? 3 : shape[1];
  r.format = variant.format;
  r.data = Data::peaks;
  r.indices = traits.indices;
  if (traits.operation == Operation::lp_pool) r.norm = random.one_in(3) ? 1 : 2;
  if (traits.quantized) {
    r.quantization = some_scales(random, r.format.dtype);
    r.qdq = random.one_in(2);
  }
  if (!r.is_conv()) return r;
  r.output_channels = variant.family == Family::narrowing ? 3 : shape[1];
  r.groups = variant.family == Family::depthwise ? shape[1] : 1;
  r.bias = !random.one_in(4);
  return r;
}

}  // namespace poolproof::conformance::internal
