// PyTorch on the CPU: pooling sizes, refusals and arithmetic.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/core/checks.hpp>
#include <poolproof/core/pool_difference.hpp>
#include <poolproof/core/sliding.hpp>
#include <poolproof/runtimes/torch/releases.hpp>

namespace poolproof::detail::torch_rules {

inline constexpr std::string_view who = "PyTorch";

constexpr Error no_kernel_for(DType dtype, std::string_view function, int rank) {
  return refused(Cause::dtype_unsupported, {"dtype"}, " is ", name(dtype), ", which PyTorch's ",
                 function, rank, "d does not take on the CPU");
}

constexpr Status check_32_bits(Attribute attribute, Index value) {
  if (value <= INT32_MAX) return {};
  return refused(Cause::attribute_unsupported, attribute, " is ", value,
                 ", but PyTorch allows at most ", INT32_MAX);
}

constexpr Status slide_axes(Kernel k, const Shape& input, PoolPlan& plan) {
  POOLPROOF_TRY(k.spread(plan.rank));
  POOLPROOF_TRY(refuse_empty_input(input, 1, who));
  for (int i = 0; i < plan.rank; ++i) {
    const Slide slide{
        input[i + 2], k.kernel_size[i], k.stride[i], k.dilation[i], {k.padding[i], k.padding[i]}};
    POOLPROOF_TRY(check_32_bits({"kernel_size", i}, slide.kernel));
    POOLPROOF_TRY(check_32_bits({"stride", i}, slide.stride));
    POOLPROOF_TRY(check_32_bits({"dilation", i}, slide.dilation));
    if (k.padding[i] > slide.kernel / 2) {
      return refused(Cause::pad_too_large, {"padding", i}, " is ", k.padding[i],
                     ", but PyTorch allows at most ", slide.kernel / 2, " for ",
                     Attribute{"kernel_size", i}, " = ", slide.kernel);
    }
    POOLPROOF_TRY(check_pool_pad({"padding", i}, k.padding[i]));
    const Index outputs =
        k.ceil_mode ? drop_overhanging_window(ceil_outputs(slide), slide) : floor_outputs(slide);
    if (outputs < 1) return kernel_too_long({"kernel_size", i}, slide, outputs, 1, who);
    plan.spatial(i) = slide.axis(outputs);
  }
  return {};
}

constexpr Status adaptive_axes(Dims output_size, const Shape& input, PoolPlan& plan) {
  POOLPROOF_TRY(resolve_output_size(output_size, input));
  for (int i = 0; i < plan.rank; ++i) {
    plan.spatial(i) = {.input = input[i + 2], .output = output_size[i], .adaptive = true};
  }
  return {};
}

/// PyTorch tells the layouts apart by their strides, which differ once an image has two elements.
constexpr bool takes_channels_last_kernel(const PoolPlan& plan) {
  return plan.format.layout == Layout::channels_last && plan.batch > 0 &&
         plan.channels * plan.input_plane() > 1;
}

/// The channels that fill whole vectors in a channels-last kernel. On x86-64 the pooling kernels
/// use 32 bytes whatever the CPU has.
constexpr Index vectorised_channels(const PoolPlan& plan) {
  return plan.channels - plan.channels % (32 / element_size(plan.format.dtype));
}

constexpr Result<Plan> plan(const torch::AvgPool& o, const Query& query, const Release& release) {
  const Shape& input = query.input;
  const Format format = query.format;
  PoolPlan p = begin_pool_plan(input, format, Reduction::average);
  POOLPROOF_TRY(slide_axes(kernel_of(o), input, p));
  if (element_size(format.dtype) == 1 || (p.rank == 3 && is_16_bit(format.dtype)) ||
      release.lacks(format.dtype)) {
    return no_kernel_for(format.dtype, "avg_pool", p.rank);
  }
  for (int i = 0; p.rank == 3 && i < 3; ++i) {
    if (p.axis[i].kernel > p.axis[i].input) {
      return refused(Cause::kernel_exceeds_input, {"kernel_size", i}, " is ", p.axis[i].kernel,
                     ", but PyTorch's avg_pool3d allows at most the unpadded input size, ",
                     p.axis[i].input);
    }
  }
  p.divisor = o.count_include_pad ? Divisor::padded_taps : Divisor::real_taps;
  if (o.divisor_override) {
    if (p.rank == 1) return invalid({"divisor_override"}, " is not an argument of avg_pool1d");
    if (*o.divisor_override == 0) return invalid({"divisor_override"}, " is 0, but must not be");
    p.divisor = Divisor::fixed;
    p.fixed_divisor = *o.divisor_override;
  }
  p.adds_zero = p.rank == 3 || !takes_channels_last_kernel(p);
  return PlanAccess::make(p, release.promises(Promise::bits));
}

constexpr Result<Plan> plan(const torch::MaxPool& o, const Query& query, const Release& release) {
  const Shape& input = query.input;
  const Format format = query.format;
  PoolPlan p = begin_pool_plan(input, format, Reduction::maximum);
  POOLPROOF_TRY(slide_axes(kernel_of(o), input, p));
  if ((p.rank == 1 && !o.return_indices && !is_floating(format.dtype)) ||
      release.lacks(format.dtype)) {
    return no_kernel_for(format.dtype, "max_pool", p.rank);
  }
  if (o.return_indices) p.indexing = Indexing::plane;
  if (!takes_channels_last_kernel(p)) return PlanAccess::make(p, release.promises(Promise::bits));
  // This kernel keeps its indices in integers of the element's size.
  if (element_size(format.dtype) == 1 && p.input_plane() > INT8_MAX) {
    return refused(Cause::dtype_unsupported, {"input"}, " has ", p.input_plane(),
                   " cells per plane, but PyTorch's channels-last max pooling takes at most ",
                   INT8_MAX, " for ", name(format.dtype));
  }
  if (p.rank == 3 && o.return_indices) p.depthless_from = vectorised_channels(p);
  Provenance known = release.promises(Promise::bits);
  // The running maximum of an integer started at 0, so negative windows came out wrong.
  if (release.old_kernels && (format.dtype == DType::int8 || format.dtype == DType::int64))
    known.set_garbage();
  return PlanAccess::make(p, known);
}

/// An adaptive average to one cell is `mean`, whose partial sums follow the 256-bit vectors that
/// x86-64 builds use for it.
constexpr void use_mean(PoolPlan& p) {
  p.lanes = p.format.dtype == DType::float64 ? 4 : 8;
  if (takes_channels_last_kernel(p) && p.channels > 1 && p.input_plane() > 1) {
    const Index block = p.channels < p.lanes ? 4 : 4 * p.lanes;
    p.order = Order::cascade_channels;
    p.blocked_channels = p.channels - p.channels % block;
  } else {
    p.order = Order::cascade_lanes;
  }
}

/// Adaptive pooling lets the first axis that the caller gave be empty, be it batch or channels.
constexpr Result<Plan> plan(const torch::AdaptiveAvgPool& o, const Query& query,
                            const Release& release) {
  const Shape& input = query.input;
  const Format format = query.format;
  PoolPlan p = begin_pool_plan(input, format, Reduction::average);
  POOLPROOF_TRY(adaptive_axes(o.output_size, input, p));
  const bool is_mean = p.axis[0].output == 1 && p.axis[1].output == 1 && p.axis[2].output == 1;
  // In 1-D and 2-D an empty result is returned before the type is looked at.
  const bool plain_kernel = !is_mean && p.rank < 3;
  const bool has_kernel = is_floating(format.dtype) ? !(plain_kernel && release.lacks(format.dtype))
                                                    : plain_kernel && release.old_kernels;
  if (!has_kernel && (!plain_kernel || has_outputs(p))) {
    return no_kernel_for(format.dtype, "adaptive_avg_pool", p.rank);
  }
  if (is_mean) {
    use_mean(p);
    const bool other_order = release.old_kernels && is_16_bit(format.dtype);
    return PlanAccess::make(p, release.promises(other_order ? Promise::rounding : Promise::bits));
  }
  POOLPROOF_TRY(refuse_empty_input(
      input, p.rank == 3 && query.batched && !release.takes_no_channels ? 1 : 2, who));
  p.per_axis_from = 0;
  if (p.rank == 3) {
    p.rounds_every_step = is_16_bit(format.dtype);
  } else if (takes_channels_last_kernel(p)) {
    p.per_axis_from = vectorised_channels(p);
  }
  // The arithmetic of the old kernels on integers is not modelled.
  const bool has_bits = is_floating(format.dtype) || !has_outputs(p);
  return PlanAccess::make(p, release.promises(has_bits ? Promise::bits : Promise::shape));
}

constexpr Result<Plan> plan(const torch::AdaptiveMaxPool& o, const Query& query,
                            const Release& release) {
  const Shape& input = query.input;
  const Format format = query.format;
  PoolPlan p = begin_pool_plan(input, format, Reduction::maximum);
  POOLPROOF_TRY(adaptive_axes(o.output_size, input, p));
  POOLPROOF_TRY(refuse_empty_input(input, query.batched ? 1 : 2, who));
  if (!is_floating(format.dtype) || release.lacks(format.dtype))
    return no_kernel_for(format.dtype, "adaptive_max_pool", p.rank);
  if (o.return_indices) p.indexing = Indexing::plane;
  Provenance known = release.promises(Promise::bits);
  // The old vector kernel for bfloat16 can miss the maximum, or give the index of another cell.
  if (release.old_kernels && format.dtype == DType::bfloat16 && o.return_indices) {
    known.set_garbage();
  }
  return PlanAccess::make(p, known);
}

/// Lp pooling is average pooling of the powers, times the kernel's cells, and then the root.
constexpr Result<Plan> plan(const torch::LpPool& o, const Query& query, const Release& release) {
  const DType dtype = query.format.dtype;
  if (query.layer.spatial_rank() == 3 && !release.has_lp_pool3d) {
    return refused(Cause::no_operator, {"layer"}, " is lp_pool3d, which PyTorch has from 2.3");
  }
  POOLPROOF_TRY(check_norm_type(o.norm_type));
  if (!is_floating(dtype)) {
    return unsupported({"dtype"}, " is ", name(dtype),
                       ", but poolproof's Lp pooling takes floating-point types only");
  }
  const int extreme = release.has_infinite_norms ? infinity_sign(o.norm_type) : 0;
  const Result<Plan> inner =
      extreme != 0
          ? plan(torch::MaxPool{o.kernel_size, o.stride, 0, 1, o.ceil_mode}, query, release)
          : plan(torch::AvgPool{o.kernel_size, o.stride, 0, o.ceil_mode}, query, release);
  POOLPROOF_TRY(inner);
  PoolPlan p = PlanAccess::pool(*inner);
  p.reduction = Reduction::norm;
  p.power = o.norm_type;
  p.extreme = extreme;
  p.magnitudes = extreme != 0;
  p.scales = extreme == 0;
  p.rounds_every_step = is_16_bit(dtype);
  Provenance known = release.promises(Promise::rounding);
  for (const PoolAxis& axis : p.axis) {
    known.quirks.add(Cause::lp_overhang_scaled,
                     p.scales && axis.window(axis.output - 1).count < axis.kernel);
  }
  return PlanAccess::make(p, known);
}

constexpr Result<Plan> plan(torch::MaxUnpool o, const Query& query, const Release& release) {
  const Shape& input = query.input;
  POOLPROOF_TRY(spread(o, input));
  UnpoolPlan p{input[0], input[1], {}, input.size() - 2, query.format, Indexing::plane, true};
  POOLPROOF_TRY(refuse_empty_input(input, query.batched ? 1 : 2, who));
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide{input[i + 2], o.kernel_size[i], o.stride[i], 1, {o.padding[i], o.padding[i]}};
    const Index outputs = o.output_size.empty() ? unpooled_size(slide) : o.output_size[i];
    if (outputs < 0) return cropped_away({"padding", i}, o.padding[i], outputs, 0, who);
    p.spatial(i) = {slide.input, outputs, slide.kernel, slide.stride, 1, o.padding[i]};
  }
  const DType dtype = query.format.dtype;
  const bool has_kernel = is_floating(dtype) && !(release.old_kernels && is_16_bit(dtype));
  if (!has_kernel && p.batch > 0 && p.channels > 0 && p.output_plane() > 0)
    return no_kernel_for(dtype, "max_unpool", p.rank);
  return PlanAccess::make(p, release.promises(Promise::bits));
}

}  // namespace poolproof::detail::torch_rules
