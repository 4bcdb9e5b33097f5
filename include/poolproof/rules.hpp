// From a layer, an input shape and a target to a plan or an output shape.
//
// This header needs only the standard library, and everything in it is constexpr.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <optional>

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

/// The target for the model that a layer ends up in.
constexpr Target target_for(const Layer& layer, const Target& target) {
  const bool is_exported = layer.dialect() == Dialect::torch && !target.has_producer();
  return is_exported ? target.with_producer(torch_producer) : target;
}

/// Requires a checked input with a batch axis; `batched` says whether the caller's had one.
constexpr Result<Plan> plan_unquantized(const Layer& layer, const Shape& input,
                                        const Target& target, Format format, bool batched = true) {
  const Runtime& runtime = runtime_of(target);
  if (layer.dialect() == runtime.info.dialect)
    return runtime.plan({layer, input, target, format, batched});
  const Result<Layer> translated =
      layer.dialect() == Dialect::onnx ? to_torch(layer, input) : onnx_layer_for(layer, input);
  POOLPROOF_TRY(translated);
  const Target exported = target_for(layer, target);
  return runtime.plan({*translated, input, exported, format, batched, true, layer.is_adaptive()});
}

/// Where no kernel of the runtime's own takes it, a quantised layer is its float node between
/// DequantizeLinear and QuantizeLinear. That is also what the one node means.
constexpr Result<Plan> plan_quantized(const Layer& layer, const Shape& input, const Target& target,
                                      Format format) {
  const Runtime& runtime = runtime_of(target);
  const QuantizedParts parts = parts_of(layer);
  const Format real = {DType::float32, format.layout};
  Node node;
  POOLPROOF_TRY(read_layer_node(
      layer, input, runtime.info.dialect == Dialect::onnx ? target.opset() : newest_opset, real,
      node));
  const Result<Quantizer> quantizer = quantizer_for(parts.quantization, format.dtype);
  POOLPROOF_TRY(quantizer);
  std::optional<Result<Plan>> planned;
  if (runtime.quantized) planned = runtime.quantized->plan(node, *quantizer, target);
  if (!planned) {
    if (node.quantized == QuantizedForm::qlinear &&
        target.framework() != defining_target(runtime.info.dialect).framework()) {
      return refused(Cause::no_operator, {"layer"}, " is ", node.op_type, ", which ",
                     runtime.info.title, " does not have");
    }
    planned = plan_unquantized(parts.pool, input, target, real);
    if (*planned) PlanAccess::pool_to_change(**planned).quantizer = *quantizer;
    if (*planned && runtime.info.float32_only) planned = without_rule(**planned);
  }
  if (*planned) PlanAccess::pool_to_change(**planned).format = format;
  return *planned;
}

constexpr Result<Plan> plan_batched(const Layer& layer, const Shape& input, const Target& target,
                                    Format format, bool batched = true) {
  return layer.is_quantized() ? plan_quantized(layer, input, target, format)
                              : plan_unquantized(layer, input, target, format, batched);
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

/// The element type that a layer is taken to have unless one is given: float32, or for a quantised
/// layer uint8, and int8 if a zero point is negative.
[[nodiscard]] constexpr DType default_dtype(const Layer& layer) {
  if (!layer.is_quantized()) return DType::float32;
  const onnx::Quantization q = detail::parts_of(layer).quantization;
  return q.x_zero_point < 0 || q.y_zero_point < 0 ? DType::int8 : DType::uint8;
}

/// The plan in the layer's own framework, for contiguous input of its `default_dtype`.
[[nodiscard]] constexpr Result<Plan> plan(const Layer& layer, const Shape& input) {
  return plan(layer, input, own_target(layer), {default_dtype(layer)});
}

/// The output shape that `target` gives, or an error that names the attribute.
///
/// It is `plan(...)->output_shape()`. Only the plan tells whether the answer is in `doubt()`.
[[nodiscard]] constexpr Result<Shape> output_shape(const Layer& layer, const Shape& input,
                                                   const Target& target, Format format = {}) {
  const Result<Plan> planned = plan(layer, input, target, format);
  POOLPROOF_TRY(planned);
  POOLPROOF_TRY(planned->check_has_shape());
  return planned->output_shape();
}

/// The output shape in the layer's own framework; for an ONNX node, at `default_opset`.
[[nodiscard]] constexpr Result<Shape> output_shape(const Layer& layer, const Shape& input) {
  return output_shape(layer, input, own_target(layer), {default_dtype(layer)});
}

}  // namespace poolproof

#endif
