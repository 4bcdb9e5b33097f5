// From a layer, an input shape and a target to a plan or an output shape.
//
// This header needs only the standard library, and everything in it is constexpr.
#pragma once

#include <poolproof/conventions/onnx.hpp>
#include <poolproof/conventions/onnx_inference.hpp>
#include <poolproof/conventions/onnxruntime.hpp>
#include <poolproof/conventions/onnxruntime_conv.hpp>
#include <poolproof/conventions/tensorrt.hpp>
#include <poolproof/conventions/torch.hpp>
#include <poolproof/conventions/torch_conv.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/target.hpp>
#include <poolproof/translate.hpp>

namespace poolproof {
namespace detail {

/// How a target's rules are known in general. One plan may know better, or less.
constexpr Evidence general_evidence(const Target& target) {
  switch (target.framework()) {
    case Framework::torch:
      return torch_rules::evidence(target.version());
    case Framework::onnx:
      return target.opset() <= newest_opset ? Evidence::documented : Evidence::assumed;
    case Framework::onnx_inference:
      return inference_rules::provenance(target.version()).evidence;
    case Framework::onnxruntime:
      return ort_rules::find_runtime(target.version()).evidence;
    case Framework::tensorrt:
      break;
  }
  return tensorrt_rules::provenance(target.version()).evidence;
}

constexpr Result<Plan> plan_torch_layer(const Layer& layer, const Shape& input, Format format,
                                        bool batched) {
  return layer.visit([&]<class Attributes>(const Attributes& attributes) -> Result<Plan> {
    if constexpr (OneOf<Attributes, torch::AdaptiveAvgPool, torch::AdaptiveMaxPool>) {
      return torch_rules::plan(attributes, input, format, batched);
    } else if constexpr (TorchAttributes<Attributes>) {
      return torch_rules::plan(attributes, input, format);
    } else {
      return invalid({"layer"}, " is not a PyTorch layer");
    }
  });
}

constexpr Result<Plan> plan_onnx_layer(const Layer& layer, const Shape& input, const Target& target,
                                       Format format) {
  if (target.opset() < 1) return invalid({"opset"}, " is ", target.opset(), ", but starts at 1");
  Node node;
  POOLPROOF_TRY(read_node(layer, input, target.opset(), format, node));
  switch (target.framework()) {
    case Framework::onnx_inference:
      return inference_rules::plan(node, target.version());
    case Framework::onnxruntime:
      return ort_rules::plan(node, target);
    case Framework::tensorrt:
      return tensorrt_rules::plan(node, target.version());
    default:
      return onnx_rules::plan(node);
  }
}

/// Requires a checked input with a batch axis; `batched` says whether the caller's had one.
constexpr Result<Plan> plan_batched(const Layer& layer, const Shape& input, const Target& target,
                                    Format format, bool batched = true) {
  const bool on_torch = target.framework() == Framework::torch;
  if (on_torch == (layer.framework() == Framework::torch)) {
    return on_torch ? plan_torch_layer(layer, input, format, batched)
                    : plan_onnx_layer(layer, input, target, format);
  }
  const Result<Layer> translated = on_torch ? to_torch(layer, input) : node_for(layer, input);
  POOLPROOF_TRY(translated);
  return on_torch ? plan_torch_layer(*translated, input, format, batched)
                  : plan_onnx_layer(*translated, input, target, format);
}

constexpr Status check_output(const Plan& plan) {
  Shape magnitudes = plan.output_shape();
  for (Index& size : magnitudes) size = max(size, 1);
  return check_shape("output", magnitudes);
}

/// Completes a convention's plan with what only the caller's own layer and shape tell.
constexpr Status finish(Plan& plan, const Layer& layer, bool batched, const Target& target) {
  Provenance& known = PlanAccess::provenance(plan);
  if (target.framework() == Framework::torch) {
    known.evidence = general_evidence(target);
  } else if (layer.is<torch::AvgPool>()) {
    known.quirks.add(Cause::divisor_override_dropped,
                     layer.as<torch::AvgPool>().divisor_override.has_value());
  }
  if (!batched) {
    if (plan.format().layout == Layout::channels_last) {
      return invalid({"layout"}, " is channels_last, which needs an input with a batch axis");
    }
    PlanAccess::drop_batch_axis(plan);
  }
  return check_output(plan);
}

}  // namespace detail

/// What `target` computes for `layer` on an input of this shape and format, or why it does not.
///
/// A layer from the other framework is first translated by `to_onnx` or `to_torch`. A PyTorch layer
/// may have an input without a batch axis, which ONNX targets treat as a batch of one.
[[nodiscard]] constexpr Result<Plan> plan(const Layer& layer, const Shape& input,
                                          const Target& target, Format format = {}) {
  Shape batched = input;
  Status status = detail::add_batch_axis(layer, batched);
  const bool had_batch = batched.size() == input.size();
  Result<Plan> result = status ? detail::plan_batched(layer, batched, target, format, had_batch)
                               : Result<Plan>(status.error());
  if (result) {
    status = detail::finish(*result, layer, had_batch, target);
    if (!status) result = status.error();
  }
  return result;
}

/// The plan in the layer's own framework, for contiguous float32.
[[nodiscard]] constexpr Result<Plan> plan(const Layer& layer, const Shape& input) {
  return plan(layer, input, own_target(layer));
}

/// The output shape that `target` gives, or an error that names the attribute.
///
/// It is `plan(...)->output_shape()`. Only the plan tells whether the answer is in `doubt()`.
[[nodiscard]] constexpr Result<Shape> output_shape(const Layer& layer, const Shape& input,
                                                   const Target& target, Format format = {}) {
  const Result<Plan> planned = plan(layer, input, target, format);
  POOLPROOF_TRY(planned);
  return planned->output_shape();
}

/// The output shape in the layer's own framework; for an ONNX node, at `default_opset`.
[[nodiscard]] constexpr Result<Shape> output_shape(const Layer& layer, const Shape& input) {
  return output_shape(layer, input, own_target(layer));
}

}  // namespace poolproof
