// Layers as a name and a map of attributes, as a converter holds them.
//
// This header needs only the standard library.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>
#include <poolproof/text/layer_fields.hpp>

namespace poolproof {

/// An attribute's value: an integer, a truth value, a real number, a string or a list of integers.
class AttributeValue {
 public:
  using Variant = std::variant<Index, bool, double, std::string, Dims>;

  template <detail::Size Integer>
  AttributeValue(Integer value) : value_(static_cast<Index>(value)) {}
  template <std::same_as<bool> Bool>
  AttributeValue(Bool value) : value_(value) {}
  template <std::floating_point Real>
  AttributeValue(Real value) : value_(static_cast<double>(value)) {}
  AttributeValue(std::string_view text) : value_(std::string(text)) {}
  AttributeValue(const char* text) : value_(std::string(text)) {}
  AttributeValue(std::string text) : value_(std::move(text)) {}
  AttributeValue(std::initializer_list<Index> values) : value_(Dims(values)) {}
  template <detail::Sizes Range>
  AttributeValue(const Range& values) : value_(Dims(values)) {}

  /// The value, or null if it has another type.
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&value_);
  }

  /// For `std::visit`. There will be no other alternatives.
  [[nodiscard]] const Variant& variant() const { return value_; }

  friend bool operator==(const AttributeValue&, const AttributeValue&) = default;

 private:
  Variant value_;
};

/// Attributes under their framework's names.
using AttributeMap = std::vector<std::pair<std::string, AttributeValue>>;

namespace detail {

/// Stores one value in whichever kind of member a field has.
struct Assign {
  std::string_view name;
  const AttributeValue& value;

  [[nodiscard]] Error wrong_kind(const char* wanted) const {
    return invalid({name}, " must be ", wanted);
  }

  [[nodiscard]] std::optional<Index> integer() const {
    if (const auto* flag = value.get_if<bool>()) return *flag ? 1 : 0;
    if (const auto* number = value.get_if<Index>()) return *number;
    return {};
  }

  Status operator()(Index* member) const {
    if (!integer()) return wrong_kind("an integer");
    *member = *integer();
    return {};
  }
  Status operator()(std::optional<Index>* member) const { return (*this)(&member->emplace()); }
  Status operator()(bool* member) const {
    if (integer() != 0 && integer() != 1) return wrong_kind("true or false");
    *member = integer() == 1;
    return {};
  }
  Status operator()(double* member) const {
    const auto* real = value.get_if<double>();
    if (real == nullptr && !integer()) return wrong_kind("a number");
    *member = real != nullptr ? *real : static_cast<double>(*integer());
    return {};
  }
  Status operator()(Dims* member) const {
    const auto* list = value.get_if<Dims>();
    const auto* single = value.get_if<Index>();
    if (list == nullptr && single == nullptr) return wrong_kind("an integer or a list of integers");
    *member = list != nullptr ? *list : Dims(*single);
    return {};
  }
  Status operator()(onnx::AutoPad* member) const {
    if (value.get_if<std::string>() == nullptr) return wrong_kind("a string");
    const Result<onnx::AutoPad> mode = read_auto_pad(*value.get_if<std::string>());
    POOLPROOF_TRY(mode);
    *member = *mode;
    return {};
  }
  Status operator()(torch::Padding* member) const {
    if (const auto* text = value.get_if<std::string>()) {
      const Result<torch::NamedPadding> named = read_named_padding(*text);
      POOLPROOF_TRY(named);
      *member = *named;
      return {};
    }
    Dims sizes;
    POOLPROOF_TRY((*this)(&sizes));
    *member = sizes;
    return {};
  }
};

/// A member's value. Nothing for an empty list or an absent number.
struct ValueOf {
  using Value = std::optional<AttributeValue>;

  template <class Number>
  Value operator()(Number* member) const {
    return *member;
  }
  Value operator()(std::optional<Index>* member) const {
    return *member ? Value(**member) : Value();
  }
  Value operator()(Dims* member) const { return member->empty() ? Value() : Value(*member); }
  Value operator()(onnx::AutoPad* member) const { return name(*member); }
  Value operator()(torch::Padding* member) const {
    if (member->named()) return name(*member->named());
    return member->sizes().empty() ? Value() : Value(member->sizes());
  }
};

/// The value of one of `fields`, with a stride that is left to the kernel filled in.
inline std::optional<AttributeValue> value_of(const Field& field,
                                              const std::vector<Field>& fields) {
  std::optional<AttributeValue> value = std::visit(ValueOf{}, field.member);
  if (value || !field.has(Field::kernel_by_default)) return value;
  Dims kernel = list_named(fields, "kernel_size");
  return ValueOf{}(&kernel);
}

}  // namespace detail

/// The function or operator: "avg_pool2d" or "AveragePool".
[[nodiscard]] inline std::string layer_name(const Layer& layer) {
  return detail::with_rank(detail::LayerAccess::info(layer).name, layer);
}

/// Every name that `make_layer` takes in a dialect. The list grows with later releases.
[[nodiscard]] inline std::vector<std::string> layer_names(Dialect dialect) {
  std::vector<std::string> names;
  for (const detail::NamedLayer& named : detail::named_layers()) {
    if (named.layer.dialect() == dialect && !named.is_module) names.push_back(named.name);
  }
  return names;
}

/// The attributes that `make_layer` takes for a name, in the order of PyTorch's arguments.
[[nodiscard]] inline Result<std::vector<std::string>> attribute_names(std::string_view name) {
  const Result<const detail::NamedLayer*> named = detail::find_layer(name, false);
  POOLPROOF_TRY(named);
  Layer layer = (*named)->layer;
  std::vector<std::string> names;
  for (const detail::Field& field : detail::parameters_of(layer)) names.emplace_back(field.name);
  return names;
}

/// The layer with some attributes replaced. It takes what `make_layer` takes.
[[nodiscard]] inline Result<Layer> with_attributes(Layer layer, const AttributeMap& attributes) {
  const std::vector<detail::Field> fields = detail::parameters_of(layer);
  for (auto entry = attributes.begin(); entry != attributes.end(); ++entry) {
    const std::string& key = entry->first;
    const auto field = std::find_if(fields.begin(), fields.end(),
                                    [&](const detail::Field& f) { return f.name == key; });
    if (field == fields.end()) {
      const std::string function = layer_name(layer);
      const Result<std::vector<std::string>> known = attribute_names(function);
      POOLPROOF_TRY(known);
      return detail::unknown_attribute(key, function, *known);
    }
    if (std::any_of(attributes.begin(), entry,
                    [&](const auto& earlier) { return earlier.first == key; })) {
      return Error::invalid({key}, " is given twice");
    }
    POOLPROOF_TRY(std::visit(detail::Assign{key, entry->second}, field->member));
  }
  return layer;
}

/// A layer from the name of a function in `torch.nn.functional` or of an ONNX operator:
/// `make_layer("MaxPool", {{"kernel_shape", {3, 3}}, {"ceil_mode", 1}})`.
///
/// Three keys stand for what a framework does not call an attribute: `weight` is the shape of a
/// convolution's weight, `indices` gives MaxPool its second output, and `output_shape` has the
/// values of MaxUnpool's third input. An unknown or missing key and a value of the wrong kind are
/// errors. The values themselves are checked later, when the layer is planned.
[[nodiscard]] inline Result<Layer> make_layer(std::string_view name,
                                              const AttributeMap& attributes = {}) {
  const Result<const detail::NamedLayer*> named = detail::find_layer(name, false);
  POOLPROOF_TRY(named);
  Result<Layer> layer = with_attributes((*named)->layer, attributes);
  POOLPROOF_TRY(layer);
  for (const detail::Field& field : detail::fields_of(*layer)) {
    const auto is_given = [&](const auto& entry) { return entry.first == field.name; };
    if (field.has(detail::Field::required) &&
        std::none_of(attributes.begin(), attributes.end(), is_given)) {
      return Error::invalid({field.name}, " is missing");
    }
  }
  return layer;
}

/// PyTorch's keyword arguments, or those of a node's attributes that are not at their default,
/// since old opsets lack some. `weight_shape` and `has_indices` tell what is left out.
[[nodiscard]] inline AttributeMap attributes_of(Layer layer) {
  Layer blank = detail::with_defaults(layer);
  const std::vector<detail::Field> fields = detail::fields_of(layer);
  const std::vector<detail::Field> defaults = detail::fields_of(blank);
  AttributeMap attributes;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::optional<AttributeValue> value = detail::value_of(fields[i], fields);
    // Alone among its siblings, lp_pool1d takes no list.
    const Dims* list = value ? value->get_if<Dims>() : nullptr;
    if (list != nullptr && list->size() == 1 && layer.is<torch::LpPool>() &&
        layer.spatial_rank() == 1)
      value = Index{(*list)[0]};
    const bool left_out =
        layer.dialect() == Dialect::onnx && (fields[i].has(detail::Field::second_output) ||
                                             value == detail::value_of(defaults[i], defaults));
    if (value && !left_out && !fields[i].has(detail::Field::weight))
      attributes.emplace_back(fields[i].name, *value);
  }
  return attributes;
}

/// Empty unless the layer is a convolution.
[[nodiscard]] inline Shape weight_shape(Layer layer) {
  const Dims* weight = detail::member_with<Dims>(layer, detail::Field::weight);
  return weight != nullptr ? *weight : Shape{};
}

/// Whether the layer also gives the positions of its maxima.
[[nodiscard]] inline bool has_indices(Layer layer) {
  const bool* flag = detail::member_with<bool>(layer, detail::Field::second_output);
  return flag != nullptr && *flag;
}

/// The layer with or without that output. Nothing if it never has one.
[[nodiscard]] inline std::optional<Layer> with_indices(Layer layer, bool indices = true) {
  bool* flag = detail::member_with<bool>(layer, detail::Field::second_output);
  if (flag == nullptr) return {};
  *flag = indices;
  return layer;
}

}  // namespace poolproof

#endif
