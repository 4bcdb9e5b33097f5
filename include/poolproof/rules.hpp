// From a layer, an input shape and a target to a plan or an output shape.
//
// This header needs only the standard library, and everything in it is constexpr.
#pragma once

#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/runtimes/registry.hpp>
#include <poolproof/target.hpp>
#include <poolproof/translate.hpp>

namespace poolproof {

/// What is known about the runtime of a target.
[[nodiscard]] constexpr const RuntimeInfo& runtime_info(const Target& target) {
  return detail::runtime_of(target).info;
}

/// How a target's rules are known in general. One plan may know better, or less.
[[nodiscard]] constexpr Evidence evidence_of(const Target& target) {
  return detail::runtime_of(target).evidence(target);
}

namespace detail {

/// Requires a checked input with a batch axis; `batched` says whether the caller's had one.
constexpr Result<Plan> plan_batched(const Layer& layer, const Shape& input, const Target& target,
                                    Format format, bool batched = true) {
  const Runtime& runtime = runtime_of(target);
  if (layer.dialect() == runtime.info.dialect)
    return runtime.plan({layer, input, target, format, batched});
  const Result<Layer> translated =
      layer.dialect() == Dialect::onnx ? to_torch(layer, input) : onnx_layer_for(layer, input);
  POOLPROOF_TRY(translated);
  return runtime.plan({*translated, input, target, format, batched});
}

constexpr Status check_output(const Plan& plan) {
  Shape magnitudes = plan.output_shape();
  for (Index& size : magnitudes) size = max(size, 1);
  return check_shape("output", magnitudes);
}

/// Completes a runtime's plan with what only the caller's own layer and shape tell.
constexpr Status finish(Plan& plan, const Layer& layer, bool batched, const Target& target) {
  if (layer.is<torch::AvgPool>() && runtime_info(target).dialect != Dialect::torch) {
    PlanAccess::provenance(plan).quirks.add(
        Cause::divisor_override_dropped, layer.as<torch::AvgPool>().divisor_override.has_value());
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
/// A layer of the other dialect is first translated by `to_onnx` or `to_torch`. A PyTorch layer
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
