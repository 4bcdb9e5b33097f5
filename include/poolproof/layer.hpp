// Layers, with each framework's own attribute names and defaults. Nothing is checked until a layer
// is planned.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>

#include <poolproof/dims.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

/// PyTorch's attributes. As in PyTorch, a single value stands for every axis.
namespace torch {

/// In an adaptive `output_size`, Python's `None`: keep the input's size on this axis.
inline constexpr Index none = INT64_MIN;

/// The arguments of `avg_pool1d`, `avg_pool2d` and `avg_pool3d`.
struct AvgPool {
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  Dims padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<Index> divisor_override{};  ///< Not in 1-D.

  friend constexpr bool operator==(const AvgPool&, const AvgPool&) = default;
};

/// The arguments of `max_pool1d`, `max_pool2d` and `max_pool3d`.
struct MaxPool {
  Dims kernel_size{};
  Dims stride{};  ///< Empty means `kernel_size`.
  Dims padding = 0;
  Dims dilation = 1;
  bool ceil_mode = false;
  bool return_indices = false;

  friend constexpr bool operator==(const MaxPool&, const MaxPool&) = default;
};

/// The arguments of `adaptive_avg_pool1d` and its siblings.
struct AdaptiveAvgPool {
  Dims output_size{};

  friend constexpr bool operator==(const AdaptiveAvgPool&, const AdaptiveAvgPool&) = default;
};

/// The arguments of `adaptive_max_pool1d` and its siblings.
struct AdaptiveMaxPool {
  Dims output_size{};
  bool return_indices = false;

  friend constexpr bool operator==(const AdaptiveMaxPool&, const AdaptiveMaxPool&) = default;
};

/// The strings that a forward convolution takes for `padding`.
enum class NamedPadding : std::uint8_t { valid, same };

/// PyTorch's spelling: "valid" or "same".
[[nodiscard]] constexpr std::string_view name(NamedPadding padding) {
  return padding == NamedPadding::same ? "same" : "valid";
}

/// A forward convolution's `padding`: sizes, or a `NamedPadding`.
class Padding {
 public:
  template <std::convertible_to<Dims> Sizes>
  constexpr Padding(const Sizes& sizes) : sizes_(sizes) {}
  constexpr Padding(std::initializer_list<Index> sizes) : sizes_(sizes) {}
  constexpr Padding(NamedPadding named) : sizes_(0), named_(named) {}

  /// Zero when the padding is named.
  [[nodiscard]] constexpr const Dims& sizes() const { return sizes_; }
  [[nodiscard]] constexpr std::optional<NamedPadding> named() const { return named_; }

  friend constexpr bool operator==(const Padding&, const Padding&) = default;

 private:
  Dims sizes_;
  std::optional<NamedPadding> named_;
};

/// The arguments of `conv1d` and its siblings.
struct Conv {
  Shape weight{};  ///< Output channels, input channels / groups, then the kernel.
  Dims stride = 1;
  Padding padding = 0;
  Dims dilation = 1;
  Index groups = 1;

  friend constexpr bool operator==(const Conv&, const Conv&) = default;
};

/// The arguments of `conv_transpose1d` and its siblings.
struct ConvTranspose {
  Shape weight{};  ///< Input channels, output channels / groups, then the kernel.
  Dims stride = 1;
  Dims padding = 0;
  Dims output_padding = 0;
  Index groups = 1;
  Dims dilation = 1;
  Dims output_size{};  ///< As in the module's `forward`: if given, it replaces `output_padding`.

  friend constexpr bool operator==(const ConvTranspose&, const ConvTranspose&) = default;
};

}  // namespace torch

/// ONNX's attributes. An empty list is an attribute that the node does not have, and `pads` holds
/// all the begins, then all the ends.
namespace onnx {

/// The values of `auto_pad`.
enum class AutoPad : std::uint8_t { notset, same_upper, same_lower, valid };

/// ONNX's spelling, such as "SAME_UPPER".
[[nodiscard]] constexpr std::string_view name(AutoPad auto_pad) {
  constexpr const char* names[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"};
  return names[static_cast<int>(auto_pad)];
}

/// An AveragePool node.
struct AveragePool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index count_include_pad = 0;

  friend constexpr bool operator==(const AveragePool&, const AveragePool&) = default;
};

/// A MaxPool node.
struct MaxPool {
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index ceil_mode = 0;
  Index storage_order = 0;
  bool indices = false;  ///< Whether the node has its second output.

  friend constexpr bool operator==(const MaxPool&, const MaxPool&) = default;
};

/// A GlobalAveragePool node.
struct GlobalAveragePool {
  friend constexpr bool operator==(GlobalAveragePool, GlobalAveragePool) = default;
};

/// A GlobalMaxPool node.
struct GlobalMaxPool {
  friend constexpr bool operator==(GlobalMaxPool, GlobalMaxPool) = default;
};

/// A Conv node.
struct Conv {
  Shape weight{};  ///< The shape of input W: output channels, input channels / group, the kernel.
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index group = 1;

  friend constexpr bool operator==(const Conv&, const Conv&) = default;
};

/// A ConvTranspose node.
struct ConvTranspose {
  Shape weight{};  ///< The shape of input W: input channels, output channels / group, the kernel.
  Dims kernel_shape{};
  Dims strides{};
  Dims pads{};
  Dims dilations{};
  AutoPad auto_pad = AutoPad::notset;
  Index group = 1;
  Dims output_padding{};
  Dims output_shape{};

  friend constexpr bool operator==(const ConvTranspose&, const ConvTranspose&) = default;
};

}  // namespace onnx

using onnx::name;
using torch::name;

/// What a layer computes, whichever framework spells it.
enum class Operation : std::uint8_t { average_pool, max_pool, conv, conv_transpose };

/// The enumerator's spelling, such as "max_pool".
[[nodiscard]] constexpr std::string_view name(Operation operation) {
  constexpr const char* names[] = {"average_pool", "max_pool", "conv", "conv_transpose"};
  return names[static_cast<int>(operation)];
}

namespace detail {

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

template <class T>
concept TorchAttributes = OneOf<T, torch::AvgPool, torch::MaxPool, torch::AdaptiveAvgPool,
                                torch::AdaptiveMaxPool, torch::Conv, torch::ConvTranspose>;

template <class T>
concept OnnxAttributes = OneOf<T, onnx::AveragePool, onnx::MaxPool, onnx::GlobalAveragePool,
                               onnx::GlobalMaxPool, onnx::Conv, onnx::ConvTranspose>;

}  // namespace detail

/// Any one layer. An ONNX node converts to it; for PyTorch, see `torch::avg_pool2d` and siblings.
class Layer {
 public:
  /// A PyTorch layer over `spatial_rank` axes.
  template <detail::TorchAttributes Attributes>
  constexpr Layer(int spatial_rank, const Attributes& attributes)
      : attributes_(attributes), spatial_rank_(spatial_rank), framework_(Framework::torch) {}

  template <detail::OnnxAttributes Attributes>
  constexpr Layer(const Attributes& node) : attributes_(node), framework_(Framework::onnx) {}

  /// `Framework::torch` or `Framework::onnx`.
  [[nodiscard]] constexpr Framework framework() const { return framework_; }

  /// The 2 of `avg_pool2d`. It is 0 for an ONNX node, which takes its rank from the input.
  [[nodiscard]] constexpr int spatial_rank() const { return spatial_rank_; }

  /// Whether the layer has attributes of this type, such as `torch::AvgPool`.
  template <class Attributes>
  [[nodiscard]] constexpr bool is() const {
    return std::holds_alternative<Attributes>(attributes_);
  }

  // Below `is`, or Clang cannot evaluate it in a constant expression.
  [[nodiscard]] constexpr Operation operation() const {
    if (is<torch::Conv>() || is<onnx::Conv>()) return Operation::conv;
    if (is<torch::ConvTranspose>() || is<onnx::ConvTranspose>()) return Operation::conv_transpose;
    const bool average = is<torch::AvgPool>() || is<torch::AdaptiveAvgPool>() ||
                         is<onnx::AveragePool>() || is<onnx::GlobalAveragePool>();
    return average ? Operation::average_pool : Operation::max_pool;
  }

  /// The attributes, or null if they have another type.
  template <class Attributes>
  [[nodiscard]] constexpr const Attributes* get_if() const {
    return std::get_if<Attributes>(&attributes_);
  }

  /// Requires is<Attributes>().
  template <class Attributes>
  [[nodiscard]] constexpr const Attributes& as() const {
    return std::get<Attributes>(attributes_);
  }

  /// Calls `visitor` with the attributes. Later releases may add types, so give it a fallback.
  template <class Visitor>
  constexpr decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(static_cast<Visitor&&>(visitor), attributes_);
  }

  friend constexpr bool operator==(const Layer&, const Layer&) = default;

 private:
  std::variant<torch::AvgPool, torch::MaxPool, torch::AdaptiveAvgPool, torch::AdaptiveMaxPool,
               torch::Conv, torch::ConvTranspose, onnx::AveragePool, onnx::MaxPool,
               onnx::GlobalAveragePool, onnx::GlobalMaxPool, onnx::Conv, onnx::ConvTranspose>
      attributes_;
  int spatial_rank_ = 0;
  Framework framework_;
};

/// The convention that defines a layer: PyTorch, or the ONNX specification at `opset`.
[[nodiscard]] constexpr Target own_target(const Layer& layer, int opset = default_opset) {
  return Target(layer.framework()).with_opset(opset);
}

namespace torch {

/// @name The layers of `torch.nn.functional`, by name
/// @{
constexpr Layer avg_pool1d(const AvgPool& options) { return {1, options}; }
constexpr Layer avg_pool2d(const AvgPool& options) { return {2, options}; }
constexpr Layer avg_pool3d(const AvgPool& options) { return {3, options}; }
constexpr Layer max_pool1d(const MaxPool& options) { return {1, options}; }
constexpr Layer max_pool2d(const MaxPool& options) { return {2, options}; }
constexpr Layer max_pool3d(const MaxPool& options) { return {3, options}; }
constexpr Layer adaptive_avg_pool1d(const AdaptiveAvgPool& options) { return {1, options}; }
constexpr Layer adaptive_avg_pool2d(const AdaptiveAvgPool& options) { return {2, options}; }
constexpr Layer adaptive_avg_pool3d(const AdaptiveAvgPool& options) { return {3, options}; }
constexpr Layer adaptive_max_pool1d(const AdaptiveMaxPool& options) { return {1, options}; }
constexpr Layer adaptive_max_pool2d(const AdaptiveMaxPool& options) { return {2, options}; }
constexpr Layer adaptive_max_pool3d(const AdaptiveMaxPool& options) { return {3, options}; }
constexpr Layer conv1d(const Conv& options) { return {1, options}; }
constexpr Layer conv2d(const Conv& options) { return {2, options}; }
constexpr Layer conv3d(const Conv& options) { return {3, options}; }
constexpr Layer conv_transpose1d(const ConvTranspose& options) { return {1, options}; }
constexpr Layer conv_transpose2d(const ConvTranspose& options) { return {2, options}; }
constexpr Layer conv_transpose3d(const ConvTranspose& options) { return {3, options}; }
/// @}

}  // namespace torch
}  // namespace poolproof
