// PyTorch on the CPU: convolution sizes and refusals.
#pragma once

#include <poolproof/conventions/torch.hpp>

namespace poolproof::detail::torch_rules {

/// Checks a convolution's weight, and spreads its stride and dilation over every axis.
template <class Options>
constexpr Status spread_convolution(Options& o, int rank) {
  POOLPROOF_TRY(check_weight(o.weight, rank, "groups", o.groups));
  POOLPROOF_TRY(per_axis("stride", o.stride, rank, 1));
  POOLPROOF_TRY(per_axis("dilation", o.dilation, rank, 1));
  return check_kernel("kernel_size", spatial_sizes(o.weight), o.dilation);
}

constexpr Status spread(torch::Conv& o, const Shape& input) {
  const int rank = input.size() - 2;
  POOLPROOF_TRY(spread_convolution(o, rank));
  if (o.padding.named()) return {};
  Dims sizes = o.padding.sizes();
  POOLPROOF_TRY(per_axis("padding", sizes, rank, 0));
  o.padding = sizes;
  return {};
}

/// Also turns `output_size` into the `output_padding` that gives it.
constexpr Status spread(torch::ConvTranspose& o, const Shape& input) {
  const int rank = input.size() - 2;
  POOLPROOF_TRY(spread_convolution(o, rank));
  POOLPROOF_TRY(per_axis("padding", o.padding, rank, 0));
  POOLPROOF_TRY(per_axis("output_padding", o.output_padding, rank, 0));
  for (int i = 0; i < rank; ++i) {
    POOLPROOF_TRY(check_upsampling({"stride", i}, input[i + 2], o.stride[i]));
  }
  if (o.output_size.empty()) return {};
  const int skipped = o.output_size.size() - rank;
  if (skipped < 0 || skipped > 2) {
    return invalid({"output_size"}, " is ", o.output_size, ", but must have ", rank,
                   " values, or be a whole shape");
  }
  for (int i = 0; i < rank; ++i) {
    const ConvAxis axis{input[i + 2], 1, o.weight[i + 2], o.stride[i], o.dilation[i]};
    const Index least = axis.uncropped() - 2 * o.padding[i];
    const Index wanted = o.output_size[skipped + i];
    if (wanted < least || wanted >= least + axis.stride) {
      return invalid({"output_size", skipped + i}, " is ", wanted, ", but PyTorch allows ", least,
                     " to ", least + axis.stride - 1, " for an input of ", axis.input);
    }
    o.output_padding[i] = wanted - least;
  }
  return {};
}

template <class Options>
constexpr Result<ConvPlan> begin_convolution(Options& o, const Shape& input, Format format,
                                             bool transposed) {
  POOLPROOF_TRY(spread(o, input));
  POOLPROOF_TRY(check_channels(o.weight, input[1], transposed, "groups", o.groups));
  if (input[0] > 0) POOLPROOF_TRY(refuse_empty_input(input, 1, who));
  if (!is_floating(format.dtype)) {
    return unsupported({"dtype"}, " is ", name(format.dtype),
                       ", but poolproof's convolutions take floating-point types only");
  }
  return begin_conv_plan(input, format, transposed, o.weight, o.groups, o.stride, o.dilation);
}

constexpr Result<Plan> plan(torch::Conv o, const Shape& input, Format format) {
  Result<ConvPlan> p = begin_convolution(o, input, format, false);
  POOLPROOF_TRY(p);
  for (int i = 0; i < p->rank; ++i) {
    ConvAxis& axis = p->spatial(i);
    Slide slide{axis.input, axis.kernel, axis.stride, axis.dilation};
    if (o.padding.named() == torch::NamedPadding::same) {
      if (axis.stride != 1) {
        return refused(Cause::attribute_unsupported, {"stride", i}, " is ", axis.stride,
                       ", but PyTorch allows only 1 with padding='same'");
      }
      slide.pads = split(slide.extent() - 1, true);
    } else if (!o.padding.named()) {
      slide.pads = {o.padding.sizes()[i], o.padding.sizes()[i]};
    }
    axis.output = floor_outputs(slide);
    axis.begin = slide.pads.begin;
    if (axis.output < 1) return kernel_too_long({"kernel_size", i}, slide, axis.output, 1, who);
  }
  return PlanAccess::make(*p, {.promise = Promise::windows});
}

constexpr Result<Plan> plan(torch::ConvTranspose o, const Shape& input, Format format) {
  Result<ConvPlan> p = begin_convolution(o, input, format, true);
  POOLPROOF_TRY(p);
  const bool computes = p->batch > 0;  // An empty batch reaches no kernel, and none of its checks.
  for (int i = 0; i < p->rank; ++i) {
    ConvAxis& axis = p->spatial(i);
    if (computes && o.output_padding[i] >= max(axis.stride, axis.dilation)) {
      return refused(Cause::output_padding_limit, {"output_padding", i}, " is ",
                     o.output_padding[i], ", but PyTorch needs it below the stride, ", axis.stride,
                     ", or the dilation, ", axis.dilation);
    }
    axis.begin = o.padding[i];
    axis.output = axis.uncropped() + o.output_padding[i] - 2 * o.padding[i];
    // oneDNN, where PyTorch happens to choose it, returns an output of size 0 instead.
    const Index least = computes ? 1 : 0;
    if (axis.output < least) {
      return cropped_away({"padding", i}, o.padding[i], axis.output, least, who);
    }
  }
  return PlanAccess::make(*p, {.promise = Promise::rounding});
}

}  // namespace poolproof::detail::torch_rules
