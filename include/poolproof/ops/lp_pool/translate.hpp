// Lp pooling from one dialect to the other.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include <poolproof/ops/translation.hpp>

namespace poolproof::detail {

constexpr Kernel kernel_of(const torch::LpPool& o) {
  return {o.kernel_size, o.stride, 0, 1, o.ceil_mode};
}

/// 1 for infinity, -1 for minus infinity and 0 for a number. It reads the bits, so that a caller's
/// -ffast-math has nothing to assume.
constexpr int infinity_sign(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (bits << 1U != std::uint64_t{0xFFE} << 52U) return 0;
  return bits >> 63U == 0 ? 1 : -1;
}

constexpr Status check_norm_type(double norm_type) {
  const std::uint64_t unsigned_bits = std::bit_cast<std::uint64_t>(norm_type) << 1U;
  if (unsigned_bits != 0 && unsigned_bits <= std::uint64_t{0xFFE} << 52U) return {};
  return invalid({"norm_type"}, " is ", unsigned_bits == 0 ? "0" : "NaN", ", but must not be");
}

/// The order of a norm, if it is a whole number that LpPool can hold.
constexpr std::optional<Index> whole_order(double norm_type) {
  if (infinity_sign(norm_type) != 0 || norm_type < 1 || norm_type > static_cast<double>(max_extent))
    return {};
  const auto whole = static_cast<Index>(norm_type);
  if (static_cast<double>(whole) != norm_type) return {};
  return whole;
}

constexpr Result<Layer> node_for(const torch::LpPool& o, const Shape& input) {
  Kernel k = kernel_of(o);
  POOLPROOF_TRY(k.spread(input.size() - 2));
  POOLPROOF_TRY(check_norm_type(o.norm_type));
  const std::optional<Index> p = whole_order(o.norm_type);
  if (!p) {
    return refused(Cause::no_operator, {"norm_type"},
                   " is not a positive whole number, as LpPool's p must be");
  }
  return Layer(onnx::LpPool{.kernel_shape = k.kernel_size,
                            .strides = k.stride,
                            .ceil_mode = o.ceil_mode ? 1 : 0,
                            .p = *p});
}

constexpr Status read_order(Index p, Node& node) {
  node.p = p;
  if (node.opset < 2) {
    return unsupported({"opset"}, " is ", node.opset, ", but poolproof knows ", node.op_type,
                       " from opset 2, where p is an integer");
  }
  if (p >= 1 && p <= max_extent) return {};
  return unsupported({"p"}, " is ", p, ", but poolproof knows the norms from 1 to ", max_extent);
}

constexpr Status read_node(const onnx::LpPool& from, Node& node) {
  POOLPROOF_TRY(read_pool(from, Reduction::norm, node));
  POOLPROOF_TRY(read_order(from.p, node));
  POOLPROOF_TRY(node.needs_opset(18, "ceil_mode", node.ceil_mode != 0));
  return node.needs_opset(18, "dilations", node.has_dilations);
}

constexpr Status read_node(onnx::GlobalLpPool from, Node& node) {
  POOLPROOF_TRY(read_global_pool(Reduction::norm, node));
  return read_order(from.p, node);
}

constexpr Result<Layer> torch_lp_pool(const Node& node) {
  for (int i = 0; i < node.rank(); ++i) {
    if (node.auto_padded_slide(i).pads == Margins{}) continue;
    return refused(Cause::no_operator, {node.has_auto_pad() ? "auto_pad" : "pads"}, " pads axis ",
                   i, ", but PyTorch's Lp pooling has no padding");
  }
  POOLPROOF_TRY(refuse_dilation_in_torch(node, "Lp pooling"));
  return Layer(node.rank(), torch::LpPool{static_cast<double>(node.p), node.kernel_shape,
                                          node.strides, rounds_up(node)});
}

constexpr Result<Layer> torch_layer_for(const onnx::LpPool& /*from*/, const Node& node) {
  return torch_lp_pool(node);
}

constexpr Result<Layer> torch_layer_for(onnx::GlobalLpPool /*from*/, const Node& node) {
  return torch_lp_pool(node);
}

}  // namespace poolproof::detail
