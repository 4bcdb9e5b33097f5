// PyTorch on the CPU: convolution sizes and refusals.
#pragma once

#include <poolproof/runtimes/torch/pooling.hpp>

namespace poolproof::detail::torch_rules {

template <class Options>
constexpr Result<ConvPlan> begin_convolution(Options& o, const Query& query, const Release& release,
                                             bool transposed) {
  const Shape& input = query.input;
  const Format format = query.format;
  POOLPROOF_TRY(spread(o, input));
  POOLPROOF_TRY(check_channels(o.weight, input[1], transposed, "groups", o.groups));
  if (input[0] > 0) POOLPROOF_TRY(refuse_empty_input(input, 1, who));
  if (!is_floating(format.dtype)) {
    return unsupported({"dtype"}, " is ", name(format.dtype),
                       ", but poolproof's convolutions take floating-point types only");
  }
  if (release.lacks(format.dtype) && input[0] > 0) {
    return no_kernel_for(format.dtype, transposed ? "conv_transpose" : "conv", input.size() - 2);
  }
  return begin_conv_plan(input, format, transposed, o.weight, o.groups, o.stride, o.dilation);
}

constexpr Result<Plan> plan(torch::Conv o, const Query& query, const Release& release) {
  Result<ConvPlan> p = begin_convolution(o, query, release, false);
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
  return PlanAccess::make(*p, release.promises(Promise::windows));
}

constexpr Result<Plan> plan(torch::ConvTranspose o, const Query& query, const Release& release) {
  Result<ConvPlan> p = begin_convolution(o, query, release, true);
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
  return PlanAccess::make(*p, release.promises(Promise::rounding));
}

}  // namespace poolproof::detail::torch_rules
