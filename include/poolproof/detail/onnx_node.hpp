// An ONNX node with its defaults filled in and its lists checked: the common starting point of the
// specification, shape inference and the runtimes.
#pragma once

#include <string_view>

#include <poolproof/detail/checks.hpp>
#include <poolproof/detail/sliding.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

struct Node {
  Operation operation = Operation::average_pool;
  Shape input{};
  Format format{};
  int opset = default_opset;
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  onnx::AutoPad auto_pad = onnx::AutoPad::notset;
  bool has_pads = false;
  bool has_dilations = false;

  bool global = false;
  Index ceil_mode = 0;
  Index count_include_pad = 0;
  Index storage_order = 0;
  bool indices = false;

  Shape weight{};
  Index group = 1;
  Dims output_padding{};
  Dims output_shape{};

  [[nodiscard]] constexpr int rank() const { return input.size() - 2; }
  [[nodiscard]] constexpr bool is_average() const { return operation == Operation::average_pool; }
  [[nodiscard]] constexpr bool is_pool() const { return operation <= Operation::max_pool; }
  [[nodiscard]] constexpr bool has_auto_pad() const { return auto_pad != onnx::AutoPad::notset; }
  [[nodiscard]] constexpr bool is_upper() const { return auto_pad == onnx::AutoPad::same_upper; }
  [[nodiscard]] constexpr bool is_same() const {
    return is_upper() || auto_pad == onnx::AutoPad::same_lower;
  }

  [[nodiscard]] constexpr std::string_view op_type() const {
    if (global) return is_average() ? "GlobalAveragePool" : "GlobalMaxPool";
    constexpr const char* names[] = {"AveragePool", "MaxPool", "Conv", "ConvTranspose"};
    return names[static_cast<int>(operation)];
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

  [[nodiscard]] constexpr bool has_negative_same_total(int i) const {
    return is_same() && same_total(input[i + 2], slide(i).extent(), strides[i]) < 0;
  }

  [[nodiscard]] constexpr PoolPlan pool_plan() const {
    PoolPlan plan =
        begin_pool_plan(input, format, is_average() ? Reduction::average : Reduction::maximum);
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

constexpr Status complete_kernel(Node& node) {
  if (node.global) {
    node.kernel_shape = spatial_sizes(node.input);
    return {};
  }
  if (!node.is_pool()) {
    POOLPROOF_TRY(check_weight(node.weight, node.rank(), "group", node.group));
    if (node.kernel_shape.empty()) node.kernel_shape = spatial_sizes(node.weight);
    if (node.kernel_shape == spatial_sizes(node.weight)) return {};
    return invalid({"kernel_shape"}, " is ", node.kernel_shape, ", but the weight has shape ",
                   node.weight);
  }
  if (node.kernel_shape.empty()) return invalid({"kernel_shape"}, " is missing");
  return complete_list("kernel_shape", node.kernel_shape, node.rank(), 1, 1);
}

/// Refuses attributes and outputs that the operator did not yet have at the node's opset.
constexpr Status check_opset(const Node& node) {
  const auto needs = [&](bool used, std::string_view attribute, int since) -> Status {
    if (!used || node.opset >= since) return {};
    return refused(Cause::opset_too_old, {attribute}, " of ", node.op_type(), " needs opset ",
                   since, ", but the opset is ", node.opset);
  };
  if (!node.is_pool()) return {};
  POOLPROOF_TRY(needs(node.ceil_mode != 0, "ceil_mode", 10));
  POOLPROOF_TRY(needs(node.count_include_pad != 0, "count_include_pad", 7));
  POOLPROOF_TRY(needs(node.storage_order != 0, "storage_order", 8));
  POOLPROOF_TRY(needs(node.indices, "indices", 8));
  return needs(node.has_dilations, "dilations", node.is_average() ? 19 : 10);
}

/// Fills in the defaults. Negative pads and output_padding pass, since some runtimes take them.
constexpr Status complete(Node& node) {
  if (node.input.size() < 3) {
    return invalid({"input"}, " has shape ", node.input, ", but ", node.op_type(),
                   " needs at least 3 axes: N, C and a spatial one");
  }
  const int rank = node.rank();
  if (rank > max_spatial_rank) {
    return unsupported({"input"}, " has shape ", node.input, ", but poolproof handles at most ",
                       max_spatial_rank, " spatial axes");
  }
  node.has_pads = !node.pads.empty();
  node.has_dilations = !node.dilations.empty();
  POOLPROOF_TRY(complete_kernel(node));
  POOLPROOF_TRY(complete_list("strides", node.strides, rank, 1, 1));
  POOLPROOF_TRY(complete_list("dilations", node.dilations, rank, 1, 1));
  POOLPROOF_TRY(complete_list("pads", node.pads, 2 * rank, 0, -max_extent));
  POOLPROOF_TRY(check_kernel("kernel_shape", node.kernel_shape, node.dilations));
  if (node.operation == Operation::conv_transpose) {
    POOLPROOF_TRY(complete_list("output_padding", node.output_padding, rank, 0, -max_extent));
    POOLPROOF_TRY(check_values("output_shape", node.output_shape, 0));
    for (int i = 0; i < rank; ++i) {
      POOLPROOF_TRY(check_upsampling({"strides", i}, node.input[i + 2], node.strides[i]));
    }
  }
  for (int i = 0; node.is_pool() && i < rank; ++i) {
    const Margins pads = (node.is_same() ? node.auto_padded_slide(i) : node.slide(i)).pads;
    POOLPROOF_TRY(
        check_pool_pad({node.is_same() ? "auto_pad" : "pads"}, max(pads.begin, pads.end)));
  }
  return check_opset(node);
}

/// Copies an ONNX layer's attributes into `node`.
template <OnnxAttributes Attributes>
constexpr void read_attributes(const Attributes& from, Node& node) {
  if constexpr (requires { from.kernel_shape; }) {
    node.kernel_shape = from.kernel_shape;
    node.strides = from.strides;
    node.pads = from.pads;
    node.dilations = from.dilations;
    node.auto_pad = from.auto_pad;
  } else {
    node.global = true;
  }
  if constexpr (requires { from.ceil_mode; }) node.ceil_mode = from.ceil_mode;
  if constexpr (requires { from.count_include_pad; })
    node.count_include_pad = from.count_include_pad;
  if constexpr (requires { from.indices; }) {
    node.storage_order = from.storage_order;
    node.indices = from.indices;
  }
  if constexpr (requires { from.weight; }) {
    node.weight = from.weight;
    node.group = from.group;
  }
  if constexpr (requires { from.output_shape; }) {
    node.output_padding = from.output_padding;
    node.output_shape = from.output_shape;
  }
}

/// Reads and completes an ONNX layer into `node`.
constexpr Status read_node(const Layer& layer, const Shape& input, int opset, Format format,
                           Node& node) {
  node.operation = layer.operation();
  node.input = input;
  node.format = format;
  node.opset = opset;
  layer.visit([&]<class Attributes>(const Attributes& attributes) {
    if constexpr (OnnxAttributes<Attributes>) read_attributes(attributes, node);
  });
  return complete(node);
}

// Refusals that several conventions share.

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

constexpr Error dtype_refusal(const Node& node, std::string_view who) {
  return refused(Cause::dtype_unsupported, {"dtype"}, " is ", name(node.format.dtype), ", which ",
                 who, " does not take for ", node.op_type(), " at opset ", node.opset);
}

constexpr Status check_channels(const Node& node) {
  return check_channels(node.weight, node.input[1], node.operation == Operation::conv_transpose,
                        "group", node.group);
}

}  // namespace poolproof::detail
