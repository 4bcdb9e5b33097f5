// Turns the calls that build or describe a layer into the call of that layer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/text/call_syntax.hpp>

namespace poolproof::detail {

/// Gives the positional arguments their names.
inline void name_arguments(Call& call, std::initializer_list<std::string_view> names) {
  for (std::size_t i = 0; i < std::min(names.size(), call.arguments.size()); ++i) {
    if (call.arguments[i].keyword.empty()) call.arguments[i].keyword = names.begin()[i];
  }
}

/// Removes an argument, and returns its value without quotes. It is empty if there is none.
inline std::string take_argument(Call& call, std::string_view keyword) {
  const Argument* found = call.find(keyword);
  std::string value(found == nullptr || is_none(found->value) ? "" : unquoted(found->value));
  std::erase_if(call.arguments, [&](const Argument& a) { return a.keyword == keyword; });
  return value;
}

inline Status check_domain(std::string_view domain, std::string_view op_type) {
  if (domain.empty() || domain == "ai.onnx" || op_type.starts_with("QLinear")) return {};
  return unsupported({"domain"}, " is ", in_quotes(domain), ", but poolproof knows ",
                     in_quotes(op_type), " only in ONNX's own domain");
}

/// A NodeProto as `print(node)` shows it, a field a line, as the call that makes it.
inline Result<Call> read_node_proto(std::string_view text) {
  Call call{.scope = {}, .function = "make_node", .arguments = {{"inputs", ""}, {"outputs", ""}}};
  const std::string code = code_of(plain_punctuation(text));
  int depth = 0;
  for (const std::string_view line : split_at(code, "\n")) {
    const std::string_view key = line.substr(0, name_length(line));
    const std::string_view value = trim(line.substr(std::min(key.size() + 1, line.size())));
    const auto extend = [&](Argument& list) {
      list.value.append(list.value.empty() ? "" : ",").append(value);
    };
    if (line.ends_with('{') && key != "node") {
      depth += 1;
      if (depth == 1 && key != "attribute") depth += 1;  // Its fields are passed over.
    } else if (line == "}") {
      depth = 0;
    } else if (depth == 0 && (key == "input" || key == "output")) {
      extend(call.arguments[key == "input" ? 0 : 1]);
    } else if (depth == 0 && (key == "op_type" || key == "domain")) {
      if (call.find(key) != nullptr) return invalid({"layer"}, " has several nodes; give one");
      call.arguments.push_back({std::string(key), std::string(value)});
    } else if (depth == 1 && key == "name") {
      call.arguments.push_back({std::string(unquoted(value)), ""});
    } else if (depth == 1 && (key == "i" || key == "ints" || key == "f" || key == "s")) {
      extend(call.arguments.back());
    } else if (depth < 2 && !line.empty() && key != "type" && key != "name" && key != "node" &&
               key != "doc_string") {
      return invalid({"layer"}, " has the unexpected line ", in_quotes(line));
    }
  }
  return call;
}

/// `onnx.helper.make_node(op_type, inputs, outputs, name, doc_string, domain, **attributes)`.
inline Status unwrap_make_node(Call& call) {
  name_arguments(call, {"op_type", "inputs", "outputs", "name", "doc_string", "domain"});
  call.function = take_argument(call, "op_type");
  if (call.function.empty()) return invalid({"op_type"}, " is missing");
  call.inputs = count_values(unbracketed(take_argument(call, "inputs")));
  call.two_outputs = count_values(unbracketed(take_argument(call, "outputs"))) > 1;
  call.scope.clear();
  POOLPROOF_TRY(check_domain(take_argument(call, "domain"), call.function));
  take_argument(call, "name");
  take_argument(call, "doc_string");
  return {};
}

/// A node of a torch.fx graph: `call_function[target=f](args = (...), kwargs = {...})`.
inline Status unwrap_fx_node(Call& call) {
  const std::string target = take_argument(call, "target");
  const std::string positional = take_argument(call, "args");
  const std::string keywords = take_argument(call, "kwargs");
  read_name(target, call);
  POOLPROOF_TRY(read_arguments(unbracketed(positional), call));
  return read_arguments(unbracketed(keywords), call);
}

/// `aten.convolution`, which stands for every rank and for both directions.
inline void unwrap_convolution(Call& call) {
  name_arguments(call, {"input", "weight", "bias", "stride", "padding", "dilation", "transposed",
                        "output_padding", "groups"});
  const bool transposed = lower(take_argument(call, "transposed")) == "true";
  if (!transposed) take_argument(call, "output_padding");
  std::size_t rank = 1;
  for (const Argument& argument : call.arguments) {
    if (argument.keyword != "weight" && is_bracketed(argument.value))
      rank = std::max(rank, split_items(unbracketed(argument.value)).size());
  }
  call.function =
      std::string(transposed ? "conv_transpose" : "conv").append(std::to_string(rank)).append("d");
}

/// ATen's operators, where they are not the functions of the same name.
inline Status unwrap_aten(Call& call) {
  if (call.function.starts_with("_adaptive")) call.function.erase(0, 1);
  if (call.function.starts_with("adaptive_max")) call.two_outputs = true;
  if (call.function == "convolution") unwrap_convolution(call);
  if (!call.function.starts_with("max_unpool")) return {};
  return unsupported({"layer"}, " is ATen's ", in_quotes(call.function),
                     ", which has no kernel_size; give the call of torch.nn.functional");
}

/// Keras and TensorFlow have names like PyTorch's, and other rules.
inline Status refuse_keras(const Call& call) {
  const std::string_view name = call.function;
  const bool by_scope = call.is_in("keras") || call.is_in("tf") || call.is_in("tensorflow");
  const bool by_name = (name.ends_with("D") || name.ends_with("DTranspose")) &&
                       name.find_first_of("123") != std::string_view::npos && !call.is_in("nn") &&
                       call.find("stride") == nullptr;
  const std::string word = lower(name);
  const auto has = [&](std::string_view part) { return word.find(part) != std::string::npos; };
  if ((!by_scope && !by_name) || has("adaptive") || !(has("pool") || has("conv"))) return {};
  const std::string_view node = !has("pool") ? (has("transpose") ? "ConvTranspose" : "Conv")
                                : has("max") ? "MaxPool"
                                             : "AveragePool";
  if (has("global")) {
    return invalid({"layer"}, " ", in_quotes(name), " is a Keras layer. Its ONNX node is Global",
                   node, "(), on an input in N, C, spatial order");
  }
  return invalid({"layer"}, " ", in_quotes(name),
                 " is a Keras or TensorFlow layer, whose padding rules differ. The ONNX node that "
                 "has them is ",
                 node,
                 "(kernel_shape=[...], strides=[...], auto_pad='SAME_UPPER') for 'same', or with "
                 "auto_pad='VALID' for 'valid', on an input in N, C, spatial order");
}

/// Other libraries give their layers PyTorch's or ONNX's names, with other defaults or rules.
inline Status refuse_other_libraries(const Call& call) {
  if (call.scope.starts_with("com."))
    return check_domain(std::string_view(call.scope).substr(0, call.scope.size() - 1),
                        call.function);
  for (const std::string_view library : {"paddle", "mindspore", "ms", "relax", "relay", "flax",
                                         "jax", "mlx", "mxnet", "gluon", "quantized"}) {
    if (!call.is_in(library)) continue;
    return unsupported({"layer"}, " is from ", in_quotes(library),
                       ", whose rules poolproof does not know; give the ONNX node that it exports");
  }
  return {};
}

/// What the text of a layer leaves unsaid or unread, as a sentence; or nothing.
inline std::string_view caveat_of(const Call& call) {
  if (call.is_printed_module && call.function.starts_with("AvgPool") &&
      call.find("ceil_mode") == nullptr)
    return "print(model) does not show ceil_mode or count_include_pad; add them if the module sets "
           "them";
  const std::string input = call.arguments.empty() ? "" : lower(call.arguments[0].value);
  const std::string_view calls = std::string_view(input).substr(0, input.rfind('(') + 1);
  if (calls.find("pool") == std::string_view::npos && calls.find("pad") == std::string_view::npos)
    return {};
  return "only the outermost layer is read, not the pool or pad in its input";
}

inline Result<Call> read_call(std::string_view pasted) {
  const bool is_proto = pasted.find("op_type: ") != std::string_view::npos;
  Result<Call> call = is_proto ? read_node_proto(pasted) : split_call(pasted);
  POOLPROOF_TRY(call);
  if (call->function == "make_node") POOLPROOF_TRY(unwrap_make_node(*call));
  if (call->function == "call_function") POOLPROOF_TRY(unwrap_fx_node(*call));
  if (call->is_in("aten")) POOLPROOF_TRY(unwrap_aten(*call));
  take_argument(*call, "onnx_name");  // TorchScript prints a node's name among its attributes.
  POOLPROOF_TRY(refuse_other_libraries(*call));
  POOLPROOF_TRY(refuse_keras(*call));
  if (call->function == "MaxUnpool" && call->inputs > 2 && call->find("output_shape") == nullptr) {
    return invalid({"output_shape"},
                   " is the node's third input; add its value as output_shape=[...]");
  }
  return call;
}

}  // namespace poolproof::detail
