// A recipe in its framework's words, and back.
#include "conformance/recipe.hpp"

#include <algorithm>
#include <cmath>

#include <poolproof/attributes.hpp>

namespace poolproof::conformance::internal {
namespace {

bool all_are(const Dims& values, Index wanted) {
  return std::count(values.begin(), values.end(), wanted) == values.size();
}

bool torch_has_words_for(const Recipe& r) {
  const bool is_norm = r.operation == Operation::lp_pool;
  if (r.quantization || r.is_adaptive()) return !r.quantization && !is_norm;
  if (r.begins != r.ends || r.column_major || r.ceil_mode > 1) return false;
  if (!r.output_size.empty() && !r.is_unpool()) return false;
  if (is_norm && !all_are(r.begins, 0)) return false;
  if (!r.is_conv() && r.operation != Operation::max_pool && !all_are(r.dilations, 1)) return false;
  return r.auto_pad == onnx::AutoPad::notset ||
         (r.operation == Operation::conv && r.auto_pad != onnx::AutoPad::same_lower);
}

bool onnx_has_words_for(const Recipe& r) {
  if (!(std::fabs(r.norm) < 0x1p31) || r.norm != std::trunc(r.norm)) return false;
  if (r.is_adaptive()) return !r.indices && all_are(r.output_size, 1);
  const bool has_dilations = !r.is_unpool() && (!r.quantization || r.qdq);
  if (r.is_unpool() && r.auto_pad != onnx::AutoPad::notset) return false;
  return !r.divisor_override && (has_dilations || all_are(r.dilations, 1));
}

Layer torch_layer(const Recipe& r) {
  const int rank = r.rank();
  const bool ceil_mode = r.ceil_mode != 0;
  switch (r.operation) {
    case Operation::average_pool:
      if (r.is_adaptive()) return {rank, torch::AdaptiveAvgPool{r.output_size}};
      return {rank, torch::AvgPool{r.kernel, r.strides, r.begins, ceil_mode, r.count_include_pad,
                                   r.divisor_override}};
    case Operation::max_pool:
      if (r.is_adaptive()) return {rank, torch::AdaptiveMaxPool{r.output_size, r.indices}};
      return {rank,
              torch::MaxPool{r.kernel, r.strides, r.begins, r.dilations, ceil_mode, r.indices}};
    case Operation::conv_transpose:
      return {rank, torch::ConvTranspose{weight_shape(r), r.strides, r.begins, r.output_padding,
                                         r.groups, r.dilations}};
    case Operation::lp_pool:
      return {rank, torch::LpPool{r.norm, r.kernel, r.strides, ceil_mode}};
    case Operation::max_unpool:
      return {rank, torch::MaxUnpool{r.kernel, r.strides, r.begins, r.output_size}};
    case Operation::conv:
      break;
  }
  torch::Conv conv{weight_shape(r), r.strides, r.begins, r.dilations, r.groups};
  if (r.auto_pad == onnx::AutoPad::same_upper) conv.padding = torch::NamedPadding::same;
  if (r.auto_pad == onnx::AutoPad::valid) conv.padding = torch::NamedPadding::valid;
  return {rank, conv};
}

template <class Node>
Node with_geometry(Node node, const Recipe& r) {
  node.kernel_shape = r.kernel;
  node.strides = r.strides;
  if constexpr (requires { node.auto_pad; }) node.auto_pad = r.auto_pad;
  if constexpr (requires { node.dilations; }) {
    if (!all_are(r.dilations, 1)) node.dilations = r.dilations;
  }
  const bool derived = r.auto_pad != onnx::AutoPad::notset || !r.output_size.empty();
  if (!derived || !all_are(r.begins, 0)) {
    node.pads = r.begins;
    for (const Index pad : r.ends) node.pads.push_back(pad);
  }
  return node;
}

Layer onnx_average(const Recipe& r) {
  const Index counts_pads = r.count_include_pad ? 1 : 0;
  const onnx::AveragePool pool = with_geometry(
      onnx::AveragePool{.ceil_mode = r.ceil_mode, .count_include_pad = counts_pads}, r);
  if (!r.quantization) return r.is_adaptive() ? Layer(onnx::GlobalAveragePool{}) : Layer(pool);
  const onnx::Quantization& scales = *r.quantization;
  if (r.qdq) {
    return r.is_adaptive() ? Layer(onnx::QDQGlobalAveragePool{scales})
                           : Layer(onnx::QDQAveragePool{pool, scales});
  }
  if (r.is_adaptive()) return onnx::QLinearGlobalAveragePool{scales};
  return with_geometry(
      onnx::QLinearAveragePool{
          .ceil_mode = r.ceil_mode, .count_include_pad = counts_pads, .quantization = scales},
      r);
}

Layer onnx_layer(const Recipe& r) {
  switch (r.operation) {
    case Operation::average_pool:
      return onnx_average(r);
    case Operation::max_pool:
      if (r.is_adaptive()) return onnx::GlobalMaxPool{};
      return with_geometry(onnx::MaxPool{.ceil_mode = r.ceil_mode,
                                         .storage_order = r.column_major ? 1 : 0,
                                         .indices = r.indices},
                           r);
    case Operation::conv:
      return with_geometry(onnx::Conv{.weight = weight_shape(r), .group = r.groups}, r);
    case Operation::lp_pool:
      if (r.is_adaptive()) return onnx::GlobalLpPool{static_cast<Index>(r.norm)};
      return with_geometry(onnx::LpPool{.ceil_mode = r.ceil_mode, .p = static_cast<Index>(r.norm)},
                           r);
    case Operation::max_unpool: {
      onnx::MaxUnpool node;
      if (!r.output_size.empty()) node.output_shape = {r.input[0], r.input[1]};
      for (const Index size : r.output_size) node.output_shape.push_back(size);
      return with_geometry(node, r);
    }
    case Operation::conv_transpose:
      break;
  }
  onnx::ConvTranspose node{
      .weight = weight_shape(r), .group = r.groups, .output_shape = r.output_size};
  if (!all_are(r.output_padding, 0)) node.output_padding = r.output_padding;
  return with_geometry(node, r);
}

/// A layer's attributes, under either dialect's name for them.
class Attributes {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit Attributes(const Layer& layer) : all_(attributes_of(layer)) {}

  template <class T>
  [[nodiscard]] std::optional<T> find(Names names) const {
    for (const auto& [name, value] : all_) {
      if (std::count(names.begin(), names.end(), name) > 0 && value.template get_if<T>() != nullptr)
        return *value.template get_if<T>();
    }
    return {};
  }

  [[nodiscard]] Index integer(Names names, Index otherwise = 0) const {
    if (const std::optional<bool> flag = find<bool>(names)) return *flag ? 1 : 0;
    return find<Index>(names).value_or(otherwise);
  }

  /// The last `count` values of a list. A single value stands for all.
  [[nodiscard]] Dims list(Names names, int count, Index otherwise) const {
    const Dims given = find<Dims>(names).value_or(integer(names, otherwise));
    return given.size() < count ? Dims::repeat(count, given[0])
                                : part(given, given.size() - count, count);
  }

  static Dims part(const Dims& values, int first, int count) {
    Dims result;
    for (int i = 0; i < count; ++i) result.push_back(values[first + i]);
    return result;
  }

 private:
  AttributeMap all_;
};

void read_padding(const Attributes& given, Recipe& r) {
  const int rank = r.rank();
  r.begins = r.ends = given.list({"padding"}, rank, 0);
  if (const std::optional<Dims> pads = given.find<Dims>({"pads"})) {
    r.begins = Attributes::part(*pads, 0, rank);
    r.ends = Attributes::part(*pads, rank, rank);
  }
  using enum onnx::AutoPad;
  const std::string mode = given.find<std::string>({"auto_pad", "padding"}).value_or("");
  for (const onnx::AutoPad named : {same_upper, same_lower, valid}) {
    if (mode == name(named)) r.auto_pad = named;
  }
  if (mode == "same" || mode == "valid") r.auto_pad = mode == "same" ? same_upper : valid;
}

void read_windows(const Layer& layer, const Plan& plan, const Attributes& given, Recipe& r) {
  const int rank = r.rank();
  r.kernel = r.is_conv() ? Attributes::part(weight_shape(layer), 2, rank)
                         : given.list({"kernel_size", "kernel_shape"}, rank, 1);
  r.strides = given.list({"stride", "strides"}, rank, 1);
  r.dilations = given.list({"dilation", "dilations"}, rank, 1);
  r.output_padding = given.list({"output_padding"}, rank, 0);
  read_padding(given, r);
  if (!given.find<Dims>({"output_size", "output_shape"})) return;
  if (r.dialect == Dialect::onnx || r.is_unpool()) {
    r.output_size = given.list({"output_size", "output_shape"}, rank, 1);
    return;
  }
  for (int a = 0; a < rank; ++a)
    r.output_padding[a] = r.ends[a] - plan.margins(a).value_or(Margins{}).end;
}

}  // namespace

bool has_words_for(const Recipe& recipe) {
  return recipe.dialect == Dialect::torch ? torch_has_words_for(recipe)
                                          : onnx_has_words_for(recipe);
}

Recipe recipe_of(const Layer& layer, const Plan& plan) {
  const Attributes given(layer);
  Recipe r{.dialect = layer.dialect(),
           .operation = layer.operation(),
           .input = plan.input_shape(),
           .format = plan.format(),
           .data = Data::peaks};
  if (layer.is_adaptive() || layer.is_global()) {
    r.output_size = Attributes::part(plan.output_shape(), 2, r.rank());
  } else {
    read_windows(layer, plan, given, r);
  }
  r.ceil_mode = static_cast<int>(std::clamp<Index>(given.integer({"ceil_mode"}), -1, 2));
  r.count_include_pad = given.integer({"count_include_pad"}) != 0;
  r.divisor_override = given.find<Index>({"divisor_override"});
  r.indices = has_indices(layer);
  r.column_major = given.integer({"storage_order"}) != 0;
  r.norm = given.find<double>({"norm_type"}).value_or(static_cast<double>(given.integer({"p"}, 2)));
  if (layer.is_quantized()) {
    r.quantization = {given.find<double>({"x_scale"}).value_or(1), given.integer({"x_zero_point"}),
                      given.find<double>({"y_scale"}).value_or(1), given.integer({"y_zero_point"})};
    r.qdq = layer.is<onnx::QDQAveragePool>() || layer.is<onnx::QDQGlobalAveragePool>();
  }
  if (r.is_conv()) r.output_channels = plan.output_channels();
  r.groups = plan.groups();
  return r;
}

std::string name_in(std::string_view group, const Recipe& recipe) {
  std::string text = function_name(recipe);
  if (recipe.dialect == Dialect::onnx) text.append(std::to_string(recipe.rank())).append("d");
  text.append(".").append(group).append(".").append(name(recipe.format.dtype));
  return recipe.format.layout == Layout::channels_last ? text + ".channels_last" : text;
}

std::string function_name(const Recipe& recipe) { return layer_name(layer_of(recipe)); }

Layer layer_of(const Recipe& recipe) {
  return recipe.dialect == Dialect::torch ? torch_layer(recipe) : onnx_layer(recipe);
}

Shape weight_shape(const Recipe& recipe) {
  if (!recipe.is_conv()) return {};
  Shape shape = recipe.operation == Operation::conv
                    ? Shape{recipe.output_channels, recipe.input[1] / recipe.groups}
                    : Shape{recipe.input[1], recipe.output_channels / recipe.groups};
  for (const Index size : recipe.kernel) shape.push_back(size);
  return shape;
}

}  // namespace poolproof::conformance::internal
