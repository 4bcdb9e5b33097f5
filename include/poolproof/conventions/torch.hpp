// PyTorch on the CPU: pooling sizes, refusals and arithmetic.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/detail/checks.hpp>
#include <poolproof/detail/pool_difference.hpp>
#include <poolproof/detail/sliding.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail::torch_rules {

inline constexpr std::string_view who = "PyTorch";

/// The releases that the rules have been held against, oldest first.
inline constexpr Version recorded[] = {{2, 13, 0}};

constexpr Evidence evidence(Version version) {
  for (const Version release : recorded) {
    if (names(version, release)) return Evidence::measured;
  }
  return Evidence::assumed;
}

/// Spreads a single value over every axis, and checks that each is at least `least`.
constexpr Status per_axis(std::string_view attribute, Dims& values, int rank, Index least) {
  if (values.empty()) return invalid({attribute}, " is missing");
  if (values.size() == 1) values = Dims::repeat(rank, values[0]);
  if (values.size() != rank) {
    return invalid({attribute}, " is ", values, ", but a ", rank, "-D layer takes ",
                   rank == 1 ? "" : "1 or ", rank, rank == 1 ? " value" : " values");
  }
  return check_values(attribute, values, least);
}

/// The attributes that average and max pooling share, with one value per axis once checked.
struct Kernel {
  Dims kernel_size;
  Dims stride;
  Dims padding;
  Dims dilation;
  bool ceil_mode;

  constexpr Status spread(int rank) {
    if (stride.empty()) stride = kernel_size;
    POOLPROOF_TRY(per_axis("kernel_size", kernel_size, rank, 1));
    POOLPROOF_TRY(per_axis("stride", stride, rank, 1));
    POOLPROOF_TRY(per_axis("padding", padding, rank, 0));
    POOLPROOF_TRY(per_axis("dilation", dilation, rank, 1));
    return check_kernel("kernel_size", kernel_size, dilation);
  }
};

constexpr Kernel kernel_of(const torch::AvgPool& o) {
  return {o.kernel_size, o.stride, o.padding, 1, o.ceil_mode};
}
constexpr Kernel kernel_of(const torch::MaxPool& o) {
  return {o.kernel_size, o.stride, o.padding, o.dilation, o.ceil_mode};
}

/// Resolves `None` and spreads a single value over every axis.
constexpr Status resolve_output_size(Dims& output_size, const Shape& input) {
  const int rank = input.size() - 2;
  if (output_size.size() == 1) output_size = Dims::repeat(rank, output_size[0]);
  for (int i = 0; i < min(rank, output_size.size()); ++i) {
    if (output_size[i] == torch::none) output_size[i] = input[i + 2];
  }
  POOLPROOF_TRY(per_axis("output_size", output_size, rank, 0));
  for (int i = 0; i < rank; ++i) {
    if (Index product = 0; __builtin_mul_overflow(output_size[i], input[i + 2], &product)) {
      return unsupported({"output_size", i}, " is ", output_size[i], " on an input of ",
                         input[i + 2], ", whose product overflows ", Index{INT64_MAX});
    }
  }
  return {};
}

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

constexpr Result<Plan> plan(const torch::AvgPool& o, const Shape& input, Format format) {
  PoolPlan p = begin_pool_plan(input, format, Reduction::average);
  POOLPROOF_TRY(slide_axes(kernel_of(o), input, p));
  if (element_size(format.dtype) == 1 || (p.rank == 3 && is_16_bit(format.dtype))) {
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
  return PlanAccess::make(p, {});
}

constexpr Result<Plan> plan(const torch::MaxPool& o, const Shape& input, Format format) {
  PoolPlan p = begin_pool_plan(input, format, Reduction::maximum);
  POOLPROOF_TRY(slide_axes(kernel_of(o), input, p));
  if (p.rank == 1 && !o.return_indices && !is_floating(format.dtype)) {
    return no_kernel_for(format.dtype, "max_pool", p.rank);
  }
  if (o.return_indices) p.indexing = Indexing::plane;
  if (!takes_channels_last_kernel(p)) return PlanAccess::make(p, {});
  // This kernel keeps its indices in integers of the element's size.
  if (element_size(format.dtype) == 1 && p.input_plane() > INT8_MAX) {
    return refused(Cause::dtype_unsupported, {"input"}, " has ", p.input_plane(),
                   " cells per plane, but PyTorch's channels-last max pooling takes at most ",
                   INT8_MAX, " for ", name(format.dtype));
  }
  if (p.rank == 3 && o.return_indices) p.depthless_from = vectorised_channels(p);
  return PlanAccess::make(p, {});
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
constexpr Result<Plan> plan(const torch::AdaptiveAvgPool& o, const Shape& input, Format format,
                            bool batched) {
  PoolPlan p = begin_pool_plan(input, format, Reduction::average);
  POOLPROOF_TRY(adaptive_axes(o.output_size, input, p));
  const bool is_mean = p.axis[0].output == 1 && p.axis[1].output == 1 && p.axis[2].output == 1;
  // In 1-D and 2-D an empty result is returned before the type is looked at.
  if (!is_floating(format.dtype) && (is_mean || p.rank == 3 || has_outputs(p))) {
    return no_kernel_for(format.dtype, "adaptive_avg_pool", p.rank);
  }
  if (is_mean) {
    use_mean(p);
    return PlanAccess::make(p, {});
  }
  POOLPROOF_TRY(refuse_empty_input(input, p.rank == 3 && batched ? 1 : 2, who));
  p.per_axis_from = 0;
  if (p.rank == 3) {
    p.rounds_every_step = is_16_bit(format.dtype);
  } else if (takes_channels_last_kernel(p)) {
    p.per_axis_from = vectorised_channels(p);
  }
  return PlanAccess::make(p, {});
}

constexpr Result<Plan> plan(const torch::AdaptiveMaxPool& o, const Shape& input, Format format,
                            bool batched) {
  PoolPlan p = begin_pool_plan(input, format, Reduction::maximum);
  POOLPROOF_TRY(adaptive_axes(o.output_size, input, p));
  POOLPROOF_TRY(refuse_empty_input(input, batched ? 1 : 2, who));
  if (!is_floating(format.dtype)) return no_kernel_for(format.dtype, "adaptive_max_pool", p.rank);
  if (o.return_indices) p.indexing = Indexing::plane;
  return PlanAccess::make(p, {});
}

}  // namespace poolproof::detail::torch_rules
