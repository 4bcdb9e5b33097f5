// Reads a call by the signature of PyTorch's function or module, or of ONNX's operator.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <poolproof/core/checks.hpp>
#include <poolproof/text/call_arguments.hpp>
#include <poolproof/text/layer_fields.hpp>

namespace poolproof::detail {

/// Drops the tensors that a call passes: a node's inputs, and a function's input and indices.
inline void drop_tensors(std::vector<Argument>& given, const NamedLayer& named) {
  const auto is_operand = [](const Argument& a) {
    return a.keyword.empty() && is_tensor(a.value) && !to_real(a.value);
  };
  if (named.layer.dialect() == Dialect::onnx) {
    std::erase_if(given, is_operand);
    return;
  }
  if (named.is_module) return;
  const bool unpools = named.layer.operation() == Operation::max_unpool;
  for (int left = unpools ? 2 : 1; left > 0 && !given.empty() && is_operand(given[0]); --left)
    given.erase(given.begin());
  std::erase_if(given, [&](const Argument& a) {
    return a.keyword == "input" || (unpools && a.keyword == "indices");
  });
}

inline Arguments bind(Call call, const NamedLayer& named, const std::vector<Field>& fields) {
  drop_tensors(call.arguments, named);
  std::vector<std::string> parameters;
  std::string_view listed = named.is_module ? LayerAccess::info(named.layer).module_parameters : "";
  const bool from_fields = listed.empty();
  while (!listed.empty()) {
    parameters.emplace_back(listed.substr(0, listed.find(' ')));
    listed = trim(listed.substr(parameters.back().size()));
  }
  const bool is_node = named.layer.dialect() == Dialect::onnx;
  for (const Field& field : fields) {
    if (!from_fields || field.has(Field::keyword_only)) continue;
    parameters.emplace_back(field.name);
    if (field.has(Field::weight) && !is_node) parameters.emplace_back("bias");
  }
  const std::size_t positional = is_node ? 0 : parameters.size();
  for (const Field& field : fields) {
    if (field.has(Field::keyword_only)) parameters.emplace_back(field.name);
  }
  return {call, parameters, positional};
}

/// The weight's shape from a module's channel counts and kernel size.
inline Shape module_weight(Arguments& arguments, int rank, Index groups, bool transposed) {
  Index channels[2] = {1, 1};
  Dims kernel = 1;
  for (const char* keyword : {"in_channels", "out_channels", "kernel_size"}) {
    arguments.require(keyword);
  }
  arguments.read("in_channels", channels[0]);
  arguments.read("out_channels", channels[1]);
  arguments.read("kernel_size", kernel);
  if (kernel.size() == 1) kernel = Dims::repeat(rank, kernel[0]);
  if (kernel.size() != rank) {
    arguments.fail(invalid({"kernel_size"}, " is ", kernel, ", but the layer is ", rank, "-D"));
  }
  for (const Status& status :
       {check_range({"in_channels"}, channels[0], 1), check_range({"out_channels"}, channels[1], 1),
        check_range({"groups"}, groups, 1), check_values("kernel_size", kernel, 1)}) {
    if (!status) arguments.fail(status.error());
  }
  if (!arguments.status()) return {};
  if (channels[0] % groups != 0 || channels[1] % groups != 0) {
    arguments.fail(invalid({"groups"}, " is ", groups, ", but must divide in_channels, ",
                           channels[0], ", and out_channels, ", channels[1]));
  }
  if (const std::string mode = arguments.word("padding_mode").value_or("zeros"); mode != "zeros") {
    arguments.fail(unsupported({"padding_mode"}, " is ", in_quotes(mode),
                               ", but poolproof knows only 'zeros'"));
  }
  Shape weight = {channels[transposed ? 0 : 1], channels[transposed ? 1 : 0] / groups};
  for (const Index size : kernel) weight.push_back(size);
  return weight;
}

/// `given` is the shape that came apart from the text.
inline Shape read_weight(Arguments& arguments, const NamedLayer& named, const Shape& given) {
  Shape weight;
  const std::string* written = arguments.find("weight");
  if (named.is_module) {
    Index groups = 1;
    arguments.read("groups", groups);
    weight = module_weight(arguments, named.layer.spatial_rank(), groups,
                           named.layer.operation() == Operation::conv_transpose);
  } else if (written != nullptr && (!is_tensor(*written) || written->starts_with("torch.Size"))) {
    arguments.read("weight", weight);
  }
  if (!weight.empty() && !given.empty() && weight != given) {
    arguments.fail(invalid({"weight"}, " has shape ", given, ", but the layer needs ", weight));
  }
  return weight.empty() ? given : weight;
}

inline Result<Layer> read_layer(const Call& call, const Shape& weight) {
  const Result<const NamedLayer*> found = find_layer(call.function, true);
  POOLPROOF_TRY(found);
  Layer layer = (*found)->layer;
  const std::vector<Field> fields = parameters_of(layer);
  Arguments arguments = bind(call, **found, fields);
  for (const Field& field : fields) {
    if (field.has(Field::required)) arguments.require(field.name);
    if (field.has(Field::second_output)) *std::get<bool*>(field.member) = call.two_outputs;
    if (field.has(Field::weight)) {
      *std::get<Dims*>(field.member) = read_weight(arguments, **found, weight);
    } else if (field.has(Field::takes_none)) {
      arguments.read(field.name, *std::get<Dims*>(field.member), true);
    } else {
      std::visit([&](auto* member) { arguments.read(field.name, *member); }, field.member);
    }
  }
  POOLPROOF_TRY(arguments.status());
  return layer;
}

}  // namespace poolproof::detail
