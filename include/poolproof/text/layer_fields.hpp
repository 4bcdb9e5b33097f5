// Any layer's fields, and every layer by its name.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof::detail {

/// They point into `layer`.
inline std::vector<Field> fields_of(Layer& layer) {
  return LayerAccess::attributes(layer).visit([]<class Attributes>(Attributes& attributes) {
    const auto fields = Operator<Attributes>::fields(attributes);
    return std::vector<Field>(fields.begin(), fields.end());
  });
}

/// The same without those that the function of this rank lacks.
inline std::vector<Field> parameters_of(Layer& layer) {
  std::vector<Field> fields = fields_of(layer);
  std::erase_if(fields, [&](const Field& field) {
    return field.has(Field::from_2d) && layer.spatial_rank() == 1;
  });
  return fields;
}

/// The member that has a trait, or null.
template <class Member>
Member* member_with(Layer& layer, Field::Trait trait) {
  for (const Field& field : fields_of(layer)) {
    if (field.has(trait)) return std::get<Member*>(field.member);
  }
  return nullptr;
}

/// The list of this name, or an empty one.
inline Dims list_named(const std::vector<Field>& fields, std::string_view name) {
  for (const Field& field : fields) {
    if (field.name == name) return *std::get<Dims*>(field.member);
  }
  return {};
}

/// The same operator with every attribute at its default.
inline Layer with_defaults(Layer layer) {
  LayerAccess::attributes(layer).visit(
      []<class Attributes>(Attributes& attributes) { attributes = Attributes{}; });
  return layer;
}

template <class Attributes>
void add_defaults(std::vector<Layer>& layers) {
  if constexpr (TorchAttributes<Attributes>) {
    for (const int rank : {2, 1, 3}) layers.emplace_back(rank, Attributes{});
  } else {
    layers.emplace_back(Attributes{});
  }
}

/// Every function and operator, with its attributes at their defaults.
inline std::vector<Layer> default_layers() {
  std::vector<Layer> layers;
  [&]<class... Attributes>(std::type_identity<OneOf<Attributes...>>) {
    (add_defaults<Attributes>(layers), ...);
  }(std::type_identity<AnyAttributes>{});
  return layers;
}

/// `stem`, with "2d" or the like for a PyTorch layer.
inline std::string with_rank(std::string_view stem, const Layer& layer) {
  std::string text(stem);
  if (layer.dialect() == Dialect::torch)
    text.append(std::to_string(layer.spatial_rank())).append("d");
  return text;
}

struct NamedLayer {
  std::string name;
  Layer layer;
  bool is_module;
};

inline const std::vector<NamedLayer>& named_layers() {
  static const std::vector<NamedLayer> named = [] {
    std::vector<NamedLayer> all;
    // PyTorch's names come first, and so win a tie among suggestions.
    for (const Dialect dialect : {Dialect::torch, Dialect::onnx}) {
      for (const Layer& layer : default_layers()) {
        const OperatorInfo& info = LayerAccess::info(layer);
        if (info.dialect != dialect) continue;
        all.push_back({with_rank(info.name, layer), layer, false});
        if (!info.module.empty()) all.push_back({with_rank(info.module, layer), layer, true});
      }
    }
    return all;
  }();
  return named;
}

inline Result<const NamedLayer*> find_layer(std::string_view name, bool with_modules) {
  for (const NamedLayer& named : named_layers()) {
    if (named.name == name && (with_modules || !named.is_module)) return &named;
  }
  std::vector<std::string> known;
  for (const NamedLayer& named : named_layers()) {
    if (with_modules || !named.is_module) known.push_back(named.name);
  }
  std::string hint = suggestion(name, known);
  if (hint.empty())
    hint = with_modules ? "; try avg_pool2d, nn.ConvTranspose2d or AveragePool"
                        : "; try avg_pool2d or AveragePool";
  return invalid({"layer"}, " ", in_quotes(name), " is not a known pooling or convolution layer",
                 hint);
}

inline Error unknown_attribute(std::string_view attribute, std::string_view layer,
                               const std::vector<std::string>& known) {
  return {ErrorKind::invalid,
          Cause::none,
          attribute,
          in_quotes(attribute),
          " is not an attribute of ",
          layer,
          suggestion(attribute, known)};
}

inline Result<onnx::AutoPad> read_auto_pad(std::string_view text) {
  std::vector<std::string> names;
  for (const onnx::AutoPad mode : {onnx::AutoPad::notset, onnx::AutoPad::same_upper,
                                   onnx::AutoPad::same_lower, onnx::AutoPad::valid}) {
    if (text.empty() || lower(text) == lower(name(mode))) return mode;
    names.emplace_back(name(mode));
  }
  return invalid({"auto_pad"}, " is ", in_quotes(text), suggestion(text, names));
}

inline Result<torch::NamedPadding> read_named_padding(std::string_view text) {
  for (const torch::NamedPadding named : {torch::NamedPadding::same, torch::NamedPadding::valid}) {
    if (text == name(named)) return named;
  }
  return invalid({"padding"}, " is ", in_quotes(text), ", but must be sizes, 'same' or 'valid'");
}

}  // namespace poolproof::detail
