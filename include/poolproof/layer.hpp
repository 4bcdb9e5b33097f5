// Layers, with each framework's own attribute names and defaults. Nothing is checked until a layer
// is planned.
//
// In `namespace torch`, as in PyTorch, a single value stands for every axis. In `namespace onnx`,
// an empty list is an attribute that the node does not have, and `pads` holds all the begins, then
// all the ends. Each operator's structs are in ops/OPERATOR/attributes.hpp.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdlib>
#include <variant>

#include <poolproof/dims.hpp>
#include <poolproof/operation.hpp>
#include <poolproof/ops/registry.hpp>
#include <poolproof/target.hpp>

namespace poolproof {
namespace detail {

struct LayerAccess;

[[noreturn]] inline void layer_has_other_attributes() {
#if defined(__cpp_exceptions)
  throw std::bad_variant_access();
#else
  std::abort();
#endif
}

}  // namespace detail

/// Any one layer. An ONNX node converts to it; for PyTorch, see `torch::avg_pool2d` and siblings.
/// `<poolproof/attributes.hpp>` makes one from a name and a map.
class Layer {
 public:
  /// A PyTorch layer over `spatial_rank` axes.
  template <detail::TorchAttributes Attributes>
  constexpr Layer(int spatial_rank, const Attributes& attributes)
      : attributes_(attributes),
        info_(&detail::Operator<Attributes>::info),
        spatial_rank_(spatial_rank) {}

  template <detail::OnnxAttributes Attributes>
  constexpr Layer(const Attributes& node)
      : attributes_(node), info_(&detail::Operator<Attributes>::info) {}

  [[nodiscard]] constexpr Dialect dialect() const { return info_->dialect; }

  /// The framework that defines its dialect.
  [[nodiscard]] constexpr Framework framework() const {
    return defining_target(dialect()).framework();
  }

  [[nodiscard]] constexpr Operation operation() const { return info_->operation; }

  /// The 2 of `avg_pool2d`. It is 0 for an ONNX node, which takes its rank from the input.
  [[nodiscard]] constexpr int spatial_rank() const { return spatial_rank_; }

  /// Whether it is adaptive pooling, whose windows follow from the sizes of input and output.
  [[nodiscard]] constexpr bool is_adaptive() const {
    return info_->placement == detail::Placement::adaptive;
  }

  /// Whether it is one of ONNX's global pools.
  [[nodiscard]] constexpr bool is_global() const {
    return info_->placement == detail::Placement::whole_plane;
  }

  /// Whether it averages int8 or uint8 through scales and zero points.
  [[nodiscard]] constexpr bool is_quantized() const {
    return info_->quantized != detail::QuantizedForm::none;
  }

  /// Whether the layer has attributes of this type, such as `torch::AvgPool`.
  template <class Attributes>
  [[nodiscard]] constexpr bool is() const {
    return attributes_.holds<Attributes>();
  }

  /// The attributes, or null if they have another type.
  template <class Attributes>
  [[nodiscard]] constexpr const Attributes* get_if() const {
    return is<Attributes>() ? &attributes_.get<Attributes>() : nullptr;
  }

  /// Requires is<Attributes>().
  template <class Attributes>
  [[nodiscard]] constexpr const Attributes& as() const {
    if (!is<Attributes>()) detail::layer_has_other_attributes();
    return attributes_.get<Attributes>();
  }

  /// Calls `visitor` with the attributes. Later releases may add types, so give it a fallback.
  template <class Visitor>
  constexpr decltype(auto) visit(Visitor&& visitor) const {
    return attributes_.visit(visitor);
  }

  friend constexpr bool operator==(const Layer& a, const Layer& b) {
    return a.spatial_rank_ == b.spatial_rank_ &&
           a.attributes_.visit([&]<class Attributes>(const Attributes& own) {
             return b.is<Attributes>() && own == b.as<Attributes>();
           });
  }

 private:
  friend struct detail::LayerAccess;

  detail::AnyAttributes attributes_;
  const detail::OperatorInfo* info_;
  int spatial_rank_ = 0;
};

namespace detail {

struct LayerAccess {
  static constexpr AnyAttributes& attributes(Layer& layer) { return layer.attributes_; }
  static constexpr const OperatorInfo& info(const Layer& layer) { return *layer.info_; }
};

}  // namespace detail

/// The convention that defines a layer: PyTorch, or the ONNX specification at `opset`.
[[nodiscard]] constexpr Target own_target(const Layer& layer, int opset = default_opset) {
  return defining_target(layer.dialect(), opset);
}

namespace torch {

/// @name The layers of `torch.nn.functional`, by name
/// @{
constexpr Layer avg_pool1d(const AvgPool& options) { return {1, options}; }
constexpr Layer avg_pool2d(const AvgPool& options) { return {2, options}; }
constexpr Layer avg_pool3d(const AvgPool& options) { return {3, options}; }
constexpr Layer adaptive_avg_pool1d(const AdaptiveAvgPool& options) { return {1, options}; }
constexpr Layer adaptive_avg_pool2d(const AdaptiveAvgPool& options) { return {2, options}; }
constexpr Layer adaptive_avg_pool3d(const AdaptiveAvgPool& options) { return {3, options}; }
constexpr Layer max_pool1d(const MaxPool& options) { return {1, options}; }
constexpr Layer max_pool2d(const MaxPool& options) { return {2, options}; }
constexpr Layer max_pool3d(const MaxPool& options) { return {3, options}; }
constexpr Layer adaptive_max_pool1d(const AdaptiveMaxPool& options) { return {1, options}; }
constexpr Layer adaptive_max_pool2d(const AdaptiveMaxPool& options) { return {2, options}; }
constexpr Layer adaptive_max_pool3d(const AdaptiveMaxPool& options) { return {3, options}; }
constexpr Layer conv1d(const Conv& options) { return {1, options}; }
constexpr Layer conv2d(const Conv& options) { return {2, options}; }
constexpr Layer conv3d(const Conv& options) { return {3, options}; }
constexpr Layer conv_transpose1d(const ConvTranspose& options) { return {1, options}; }
constexpr Layer conv_transpose2d(const ConvTranspose& options) { return {2, options}; }
constexpr Layer conv_transpose3d(const ConvTranspose& options) { return {3, options}; }
constexpr Layer lp_pool1d(const LpPool& options) { return {1, options}; }
constexpr Layer lp_pool2d(const LpPool& options) { return {2, options}; }
constexpr Layer lp_pool3d(const LpPool& options) { return {3, options}; }
constexpr Layer max_unpool1d(const MaxUnpool& options) { return {1, options}; }
constexpr Layer max_unpool2d(const MaxUnpool& options) { return {2, options}; }
constexpr Layer max_unpool3d(const MaxUnpool& options) { return {3, options}; }
/// @}

}  // namespace torch
}  // namespace poolproof

#endif
