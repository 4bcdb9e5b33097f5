// Checks that hold under every convention. Once they pass, no size formula can overflow.
#pragma once

#include <string_view>

#include <poolproof/core/conv_plan.hpp>
#include <poolproof/core/integer.hpp>
#include <poolproof/core/pool_plan.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

constexpr Status check_range(Attribute attribute, Index value, Index least) {
  if (value < least) return invalid(attribute, " is ", value, ", but must be at least ", least);
  if (value > max_extent) {
    return unsupported(attribute, " is ", value, ", but sizes overflow past ", max_extent);
  }
  return {};
}

constexpr Status check_values(std::string_view attribute, const Dims& values, Index least) {
  for (int i = 0; i < values.size(); ++i) {
    if (values[i] < least || values[i] > max_extent) {
      return check_range({attribute, i}, values[i], least);
    }
  }
  return {};
}

constexpr Status check_shape(std::string_view attribute, const Shape& shape) {
  if (shape.truncated())
    return unsupported({attribute}, " has more than ", Dims::capacity, " axes");
  POOLPROOF_TRY(check_values(attribute, shape, 0));
  if (element_count(shape) < 0) {
    return unsupported({attribute}, " has shape ", shape, ", whose element count overflows ",
                       Index{INT64_MAX});
  }
  return {};
}

/// Checks that the dilated kernel's extent, and the number of taps in a window, can be held.
constexpr Status check_kernel(std::string_view kernel_name, const Dims& kernel,
                              const Dims& dilation) {
  for (int i = 0; i < kernel.size(); ++i) {
    if (!product_fits(kernel[i], dilation[i])) {
      return unsupported({kernel_name, i}, " is ", kernel[i], " with a dilation of ", dilation[i],
                         ", but sizes overflow past ", max_extent);
    }
  }
  return check_shape(kernel_name, kernel);
}

constexpr Status check_pool_pad(Attribute attribute, Index pad) {
  if (pad <= max_pool_pad) return {};
  return unsupported(attribute, " pads by ", pad, ", but poolproof's limit for pooling is ",
                     max_pool_pad);
}

/// Checks that a transposed convolution's uncropped length can be held.
constexpr Status check_upsampling(Attribute stride_name, Index input, Index stride) {
  if (product_fits(input, stride)) return {};
  return unsupported(stride_name, " is ", stride, " on an input of ", input,
                     ", but sizes overflow past ", max_extent);
}

/// Checks a convolution's weight and group count, whatever the input's channels are.
constexpr Status check_weight(const Shape& weight, int rank, std::string_view groups_name,
                              Index groups) {
  if (weight.empty()) return invalid({"weight"}, " is missing: a convolution needs its shape");
  if (weight.size() != rank + 2) {
    return invalid({"weight"}, " has shape ", weight, ", but must have ", rank + 2, " axes for ",
                   rank, " spatial axes");
  }
  POOLPROOF_TRY(check_values("weight", weight, 1));
  POOLPROOF_TRY(check_shape("weight", weight));
  POOLPROOF_TRY(check_range({groups_name}, groups, 1));
  if (product_fits(weight[1], groups)) return {};
  return unsupported({groups_name}, " is ", groups, ", but channel counts overflow past ",
                     max_extent);
}

/// Checks that the input's channels, the weight and the group count fit each other.
constexpr Status check_channels(const Shape& weight, Index channels, bool transposed,
                                std::string_view groups_name, Index groups) {
  if (weight[0] % groups != 0) {
    return invalid({groups_name}, " is ", groups, ", but must divide the ", weight[0],
                   transposed ? " input" : " output", " channels");
  }
  const Index expected = transposed ? weight[0] : weight[1] * groups;
  if (channels == expected) return {};
  return invalid({"input"}, " has ", channels, " channels, but a weight of shape ", weight,
                 " with ", groups_name, " = ", groups, " needs ", expected);
}

/// The spatial part of a batched input shape or of a weight shape.
constexpr Dims spatial_sizes(const Shape& shape) {
  Dims sizes;
  for (int i = 2; i < shape.size(); ++i) sizes.push_back(shape[i]);
  return sizes;
}

/// A pooling plan with the tensor's sizes filled in, for a convention to complete.
constexpr PoolPlan begin_pool_plan(const Shape& input, Format format, Reduction reduction) {
  PoolPlan plan;
  plan.batch = input[0];
  plan.channels = input[1];
  plan.rank = input.size() - 2;
  plan.format = format;
  plan.reduction = reduction;
  for (int i = 0; i < plan.rank; ++i) plan.spatial(i).input = input[i + 2];
  return plan;
}

/// A convolution plan that lacks only each axis's `output` and `begin`.
constexpr ConvPlan begin_conv_plan(const Shape& input, Format format, bool transposed,
                                   const Shape& weight, Index groups, const Dims& stride,
                                   const Dims& dilation) {
  ConvPlan plan;
  plan.batch = input[0];
  plan.input_channels = input[1];
  plan.output_channels = transposed ? weight[1] * groups : weight[0];
  plan.groups = groups;
  plan.rank = input.size() - 2;
  plan.format = format;
  plan.transposed = transposed;
  for (int i = 0; i < plan.rank; ++i) {
    plan.spatial(i) = {.input = input[i + 2],
                       .kernel = weight[i + 2],
                       .stride = stride[i],
                       .dilation = dilation[i]};
  }
  return plan;
}

/// Refuses an input with an empty axis from `first_axis` on.
constexpr Status refuse_empty_input(const Shape& input, int first_axis, std::string_view who) {
  for (int i = first_axis; i < input.size(); ++i) {
    if (input[i] == 0) {
      return refused(Cause::empty_tensor, {"input"}, i == 1 ? " has 0 channels" : " has size 0",
                     i == 1 ? "" : " on a spatial axis", ", but ", who, " needs at least 1");
    }
  }
  return {};
}

}  // namespace poolproof::detail
