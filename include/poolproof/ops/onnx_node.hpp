// An ONNX node with its defaults filled in and its lists checked: the common starting point of the
// runtimes that read ONNX.
#pragma once

#include <string_view>

#include <poolproof/core/checks.hpp>
#include <poolproof/core/sliding.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

struct Node {
  Operation operation = Operation::average_pool;
  std::string_view op_type{};
  Shape input{};
  Format format{};
  int opset = default_opset;
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  onnx::AutoPad auto_pad = onnx::AutoPad::notset;
  bool has_kernel_shape = false;
  bool has_strides = false;
  bool has_pads = false;
  bool has_dilations = false;

  Reduction reduction = Reduction::average;
  bool global = false;
  bool exported = false;  ///< It stands for a PyTorch layer.
  bool fitted = false;    ///< It stands for adaptive pooling, so its kernel grows with the input.
  Index ceil_mode = 0;
  Index count_include_pad = 0;
  Index storage_order = 0;
  bool indices = false;
  Index p = 2;
  QuantizedForm quantized = QuantizedForm::none;

  Shape weight{};
  Index group = 1;
  Dims output_padding{};
  Dims output_shape{};

  [[nodiscard]] constexpr int rank() const { return input.size() - 2; }
  [[nodiscard]] constexpr bool is_average() const { return operation == Operation::average_pool; }
  [[nodiscard]] constexpr bool is_maximum() const { return operation == Operation::max_pool; }
  [[nodiscard]] constexpr bool is_pool() const { return is_pooling(operation); }
  [[nodiscard]] constexpr bool has_auto_pad() const { return auto_pad != onnx::AutoPad::notset; }
  [[nodiscard]] constexpr bool is_upper() const { return auto_pad == onnx::AutoPad::same_upper; }
  [[nodiscard]] constexpr bool is_same() const {
    return is_upper() || auto_pad == onnx::AutoPad::same_lower;
  }

  /// Whether a convolution has one input and one output channel in each group.
  [[nodiscard]] constexpr bool is_depthwise() const { return weight[0] == group && weight[1] == 1; }
  [[nodiscard]] constexpr bool is_pointwise() const {
    return all_equal(kernel_shape, 1) && all_equal(strides, 1);
  }

  /// Spatial axis `i` with the pads as they are written.
  [[nodiscard]] constexpr Slide slide(int i) const {
    return {input[i + 2], kernel_shape[i], strides[i], dilations[i], {pads[i], pads[rank() + i]}};
  }

  /// Spatial axis `i` with the pads that auto_pad stands for, a negative total taken as zero.
  [[nodiscard]] constexpr Slide auto_padded_slide(int i) const {
    Slide s = slide(i);
    if (has_auto_pad()) s.pads = {};
    if (is_same()) s.pads = split(max(same_total(s.input, s.extent(), s.stride), 0), is_upper());
    return s;
  }

  [[nodiscard]] constexpr bool has_uneven_pads() const {
    for (int i = 0; i < rank(); ++i) {
      if (pads[i] != pads[rank() + i]) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool has_negative_same_total(int i) const {
    return is_same() && same_total(input[i + 2], slide(i).extent(), strides[i]) < 0;
  }

  [[nodiscard]] constexpr PoolPlan pool_plan() const {
    PoolPlan plan = begin_pool_plan(input, format, reduction);
    plan.power = static_cast<double>(p);
    plan.divisor = count_include_pad != 0 ? Divisor::padded_taps : Divisor::real_taps;
    if (indices) {
      plan.indexing = storage_order == 0 ? Indexing::tensor : Indexing::tensor_column_major;
    }
    return plan;
  }

  [[nodiscard]] constexpr ConvPlan conv_plan() const {
    return begin_conv_plan(input, format, operation == Operation::conv_transpose, weight, group,
                           strides, dilations);
  }

  /// Refuses an attribute or output that is `used`, but that the operator gained at a later opset.
  [[nodiscard]] constexpr Status needs_opset(int since, std::string_view attribute,
                                             bool used) const {
    if (!used || opset >= since) return {};
    return refused(Cause::opset_too_old, {attribute}, " of ", op_type, " needs opset ", since,
                   ", but the opset is ", opset);
  }
};

/// Fills an absent list with `fallback`, and checks its length and that no value is below `least`.
constexpr Status complete_list(std::string_view attribute, Dims& values, int count, Index fallback,
                               Index least) {
  if (values.empty()) values = Dims::repeat(count, fallback);
  if (values.size() != count) {
    return invalid({attribute}, " is ", values, ", but this input needs ", count,
                   count == 1 ? " value" : " values");
  }
  return check_values(attribute, values, least);
}

/// Starts `node` for an ONNX layer. The operator's `read_node` does the rest.
constexpr Status begin_node(const Layer& layer, const Shape& input, int opset, Format format,
                            Node& node) {
  node.operation = layer.operation();
  node.op_type = LayerAccess::info(layer).name;
  node.global = layer.is_global();
  node.input = input;
  node.format = format;
  node.opset = opset;
  if (input.size() < 3) {
    return invalid({"input"}, " has shape ", input, ", but ", node.op_type,
                   " needs at least 3 axes: N, C and a spatial one");
  }
  if (node.rank() <= max_spatial_rank) return {};
  return unsupported({"input"}, " has shape ", input, ", but poolproof handles at most ",
                     max_spatial_rank, " spatial axes");
}

template <class Attributes>
constexpr void copy_windows(const Attributes& from, Node& node) {
  node.kernel_shape = from.kernel_shape;
  node.has_kernel_shape = !from.kernel_shape.empty();
  node.strides = from.strides;
  node.pads = from.pads;
  node.dilations = from.dilations;
  node.auto_pad = from.auto_pad;
}

constexpr Status require_kernel(Node& node) {
  if (node.kernel_shape.empty()) return invalid({"kernel_shape"}, " is missing");
  return complete_list("kernel_shape", node.kernel_shape, node.rank(), 1, 1);
}

/// Fills in the defaults. Negative pads pass, since some runtimes take them.
constexpr Status complete_windows(Node& node) {
  node.has_strides = !node.strides.empty();
  node.has_pads = !node.pads.empty();
  node.has_dilations = !node.dilations.empty();
  POOLPROOF_TRY(complete_list("strides", node.strides, node.rank(), 1, 1));
  POOLPROOF_TRY(complete_list("dilations", node.dilations, node.rank(), 1, 1));
  POOLPROOF_TRY(complete_list("pads", node.pads, 2 * node.rank(), 0, -max_extent));
  return check_kernel("kernel_shape", node.kernel_shape, node.dilations);
}

template <class Attributes>
constexpr Status read_pool(const Attributes& from, Reduction reduction, Node& node) {
  copy_windows(from, node);
  node.reduction = reduction;
  node.ceil_mode = from.ceil_mode;
  POOLPROOF_TRY(require_kernel(node));
  POOLPROOF_TRY(complete_windows(node));
  for (int i = 0; i < node.rank(); ++i) {
    const Margins pads = (node.is_same() ? node.auto_padded_slide(i) : node.slide(i)).pads;
    POOLPROOF_TRY(
        check_pool_pad({node.is_same() ? "auto_pad" : "pads"}, max(pads.begin, pads.end)));
  }
  return {};
}

constexpr Status read_global_pool(Reduction reduction, Node& node) {
  node.reduction = reduction;
  node.kernel_shape = spatial_sizes(node.input);
  return complete_windows(node);
}

template <class Attributes>
constexpr Status read_convolution(const Attributes& from, Node& node) {
  copy_windows(from, node);
  node.weight = from.weight;
  node.group = from.group;
  POOLPROOF_TRY(check_weight(node.weight, node.rank(), "group", node.group));
  if (node.kernel_shape.empty()) node.kernel_shape = spatial_sizes(node.weight);
  if (node.kernel_shape == spatial_sizes(node.weight)) return complete_windows(node);
  return invalid({"kernel_shape"}, " is ", node.kernel_shape, ", but the weight has shape ",
                 node.weight);
}

/// Checks that an input which is stretched by the strides can be held.
constexpr Status check_upsampling(const Node& node) {
  POOLPROOF_TRY(check_values("output_shape", node.output_shape, 0));
  for (int i = 0; i < node.rank(); ++i) {
    POOLPROOF_TRY(check_upsampling({"strides", i}, node.input[i + 2], node.strides[i]));
  }
  return {};
}

// Refusals that several runtimes share.

constexpr Status refuse_negative(std::string_view attribute, const Dims& values,
                                 std::string_view who) {
  for (int i = 0; i < values.size(); ++i) {
    if (values[i] < 0) {
      return refused(Cause::negative_pad, {attribute, i}, " is ", values[i], ", but ", who,
                     " needs at least 0");
    }
  }
  return {};
}

constexpr Status refuse_negative_pads(const Node& node, std::string_view who) {
  POOLPROOF_TRY(refuse_negative("pads", node.pads, who));
  return refuse_negative("output_padding", node.output_padding, who);
}

constexpr Status refuse_pads_with_auto_pad(const Node& node, std::string_view who) {
  if (!node.has_pads || !node.has_auto_pad()) return {};
  return refused(Cause::pads_with_auto_pad, {"pads"}, " is ", node.pads, ", but ", who,
                 " allows none together with auto_pad = ", name(node.auto_pad));
}

constexpr Status refuse_output_shape_rank(const Node& node, std::string_view who) {
  if (node.output_shape.empty() || node.output_shape.size() == node.rank()) return {};
  return refused(Cause::attribute_unsupported, {"output_shape"}, " is ", node.output_shape,
                 ", but ", who, " takes the ", node.rank(), " spatial sizes only");
}

/// What follows a switch over every operation, which the compiler holds each runtime to.
constexpr Error unknown_operation(const Node& node) {
  return unsupported({"layer"}, " is ", node.op_type, ", for which this runtime has no rules");
}

constexpr Error dtype_refusal(const Node& node, std::string_view who) {
  return refused(Cause::dtype_unsupported, {"dtype"}, " is ", name(node.format.dtype), ", which ",
                 who, " does not take for ", node.op_type, " at opset ", node.opset);
}

constexpr Status check_channels(const Node& node) {
  return check_channels(node.weight, node.input[1], node.operation == Operation::conv_transpose,
                        "group", node.group);
}

}  // namespace poolproof::detail
