// The signatures of PyTorch's functions and modules and of ONNX's operators.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/detail/call_arguments.hpp>
#include <poolproof/detail/checks.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

/// A call, and what its name says about it.
struct Request {
  Call call;
  Shape weight;  ///< Given apart from the text.
  int rank = 0;
  bool is_module = false;

  /// Binds to `parameters` and then `keyword_only`. A function's input tensor is skipped.
  [[nodiscard]] Arguments bind(std::vector<std::string> parameters,
                               const std::vector<std::string>& keyword_only = {}) const {
    Call rest = call;
    std::vector<Argument>& given = rest.arguments;
    if (!is_module) {
      if (!given.empty() && given[0].keyword.empty() && is_tensor(given[0].value)) {
        given.erase(given.begin());
      }
      std::erase_if(given, [](const Argument& argument) { return argument.keyword == "input"; });
    }
    const std::size_t positional = parameters.size();
    parameters.insert(parameters.end(), keyword_only.begin(), keyword_only.end());
    return {rest, parameters, positional};
  }

  /// Binds an ONNX node's attributes, skipping its inputs.
  [[nodiscard]] Arguments bind_node(std::vector<std::string> attributes) const {
    Call rest = call;
    std::erase_if(rest.arguments,
                  [](const Argument& a) { return a.keyword.empty() && is_tensor(a.value); });
    if (!attributes.empty()) {
      attributes.insert(attributes.end(),
                        {"kernel_shape", "strides", "pads", "dilations", "auto_pad"});
    }
    return {rest, attributes, 0};
  }
};

inline Result<Layer> unless_failed(const Arguments& arguments, const Layer& layer) {
  POOLPROOF_TRY(arguments.status());
  return layer;
}

template <class Options>
void read_torch_pool(Arguments& arguments, Options& o) {
  arguments.require("kernel_size");
  arguments.read("kernel_size", o.kernel_size);
  arguments.read("stride", o.stride);
  arguments.read("padding", o.padding);
  arguments.read("ceil_mode", o.ceil_mode);
}

inline Result<Layer> read_avg_pool(const Request& request) {
  std::vector<std::string> names = {"kernel_size", "stride", "padding", "ceil_mode",
                                    "count_include_pad"};
  if (request.rank > 1) names.emplace_back("divisor_override");
  Arguments arguments = request.bind(names);
  torch::AvgPool o;
  read_torch_pool(arguments, o);
  arguments.read("count_include_pad", o.count_include_pad);
  arguments.read("divisor_override", o.divisor_override);
  return unless_failed(arguments, {request.rank, o});
}

inline Result<Layer> read_max_pool(const Request& request) {
  std::vector<std::string> names = {"kernel_size", "stride",    "padding",
                                    "dilation",    "ceil_mode", "return_indices"};
  // The module takes its two flags in the other order.
  if (request.is_module) std::swap(names[4], names[5]);
  Arguments arguments = request.bind(names);
  torch::MaxPool o{.return_indices = request.call.two_outputs};
  read_torch_pool(arguments, o);
  arguments.read("dilation", o.dilation);
  arguments.read("return_indices", o.return_indices);
  return unless_failed(arguments, {request.rank, o});
}

inline Result<Layer> read_adaptive_avg_pool(const Request& request) {
  Arguments arguments = request.bind({"output_size"});
  torch::AdaptiveAvgPool o;
  arguments.require("output_size");
  arguments.read("output_size", o.output_size, true);
  return unless_failed(arguments, {request.rank, o});
}

inline Result<Layer> read_adaptive_max_pool(const Request& request) {
  Arguments arguments = request.bind({"output_size", "return_indices"});
  torch::AdaptiveMaxPool o{.return_indices = request.call.two_outputs};
  arguments.require("output_size");
  arguments.read("output_size", o.output_size, true);
  arguments.read("return_indices", o.return_indices);
  return unless_failed(arguments, {request.rank, o});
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

inline Shape read_weight(Arguments& arguments, const Request& request, Index groups,
                         bool transposed) {
  Shape weight;
  const std::string* written = arguments.find("weight");
  if (request.is_module) {
    weight = module_weight(arguments, request.rank, groups, transposed);
  } else if (written != nullptr && (!is_tensor(*written) || written->starts_with("torch.Size"))) {
    arguments.read("weight", weight);
  }
  if (!weight.empty() && !request.weight.empty() && weight != request.weight) {
    arguments.fail(
        invalid({"weight"}, " has shape ", request.weight, ", but the layer needs ", weight));
  }
  return weight.empty() ? request.weight : weight;
}

template <class Options>
void read_torch_conv(Arguments& arguments, const Request& request, Options& o, bool transposed) {
  arguments.read("stride", o.stride);
  arguments.read("dilation", o.dilation);
  arguments.read("groups", o.groups);
  o.weight = read_weight(arguments, request, o.groups, transposed);
}

inline Result<Layer> read_conv(const Request& request) {
  Arguments arguments =
      request.is_module
          ? request.bind({"in_channels", "out_channels", "kernel_size", "stride", "padding",
                          "dilation", "groups", "bias", "padding_mode", "device", "dtype"})
          : request.bind({"weight", "bias", "stride", "padding", "dilation", "groups"});
  torch::Conv o;
  read_torch_conv(arguments, request, o, false);
  const std::string padding = arguments.word("padding").value_or("0");
  if (padding == "same" || padding == "valid") {
    o.padding = padding == "same" ? torch::NamedPadding::same : torch::NamedPadding::valid;
  } else if (is_tensor(padding)) {
    return invalid({"padding"}, " is ", in_quotes(padding),
                   ", but must be sizes, 'same' or 'valid'");
  } else {
    Dims sizes = 0;
    arguments.read("padding", sizes);
    o.padding = sizes;
  }
  return unless_failed(arguments, {request.rank, o});
}

inline Result<Layer> read_conv_transpose(const Request& request) {
  Arguments arguments = request.is_module
                            ? request.bind({"in_channels", "out_channels", "kernel_size", "stride",
                                            "padding", "output_padding", "groups", "bias",
                                            "dilation", "padding_mode", "device", "dtype"},
                                           {"output_size"})
                            : request.bind({"weight", "bias", "stride", "padding", "output_padding",
                                            "groups", "dilation"},
                                           {"output_size"});
  torch::ConvTranspose o;
  read_torch_conv(arguments, request, o, true);
  arguments.read("padding", o.padding);
  arguments.read("output_padding", o.output_padding);
  arguments.read("output_size", o.output_size);
  return unless_failed(arguments, {request.rank, o});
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

template <class Node>
Result<Layer> read_node_call(const Request& request) {
  constexpr bool is_pool = requires(Node n) { n.ceil_mode; };
  std::vector<std::string> names;
  if constexpr (std::same_as<Node, onnx::AveragePool>) names = {"ceil_mode", "count_include_pad"};
  if constexpr (std::same_as<Node, onnx::MaxPool>)
    names = {"ceil_mode", "storage_order", "indices"};
  if constexpr (std::same_as<Node, onnx::Conv>) names = {"weight", "group"};
  if constexpr (std::same_as<Node, onnx::ConvTranspose>) {
    names = {"weight", "group", "output_padding", "output_shape"};
  }
  Arguments arguments = request.bind_node(names);
  Node node;
  if constexpr (requires { node.kernel_shape; }) {
    if (is_pool) arguments.require("kernel_shape");
    arguments.read("kernel_shape", node.kernel_shape);
    arguments.read("strides", node.strides);
    arguments.read("pads", node.pads);
    arguments.read("dilations", node.dilations);
    const Result<onnx::AutoPad> auto_pad = read_auto_pad(arguments.word("auto_pad").value_or(""));
    POOLPROOF_TRY(auto_pad);
    node.auto_pad = *auto_pad;
  }
  if constexpr (is_pool) arguments.read("ceil_mode", node.ceil_mode);
  if constexpr (requires { node.count_include_pad; }) {
    arguments.read("count_include_pad", node.count_include_pad);
  }
  if constexpr (requires { node.indices; }) {
    arguments.read("storage_order", node.storage_order);
    node.indices = request.call.two_outputs;
    arguments.read("indices", node.indices);
  }
  if constexpr (requires { node.weight; }) {
    arguments.read("group", node.group);
    node.weight = read_weight(arguments, request, node.group, false);
  }
  if constexpr (requires { node.output_shape; }) {
    arguments.read("output_padding", node.output_padding);
    arguments.read("output_shape", node.output_shape);
  }
  return unless_failed(arguments, node);
}

struct Signature {
  std::string_view function;  ///< PyTorch's names take 1d, 2d or 3d after this.
  std::string_view module;    ///< Empty for an ONNX operator.
  Result<Layer> (*read)(const Request&);
};

inline constexpr Signature signatures[] = {
    {"avg_pool", "AvgPool", read_avg_pool},
    {"max_pool", "MaxPool", read_max_pool},
    {"adaptive_avg_pool", "AdaptiveAvgPool", read_adaptive_avg_pool},
    {"adaptive_max_pool", "AdaptiveMaxPool", read_adaptive_max_pool},
    {"conv", "Conv", read_conv},
    {"conv_transpose", "ConvTranspose", read_conv_transpose},
    {"AveragePool", "", read_node_call<onnx::AveragePool>},
    {"MaxPool", "", read_node_call<onnx::MaxPool>},
    {"GlobalAveragePool", "", read_node_call<onnx::GlobalAveragePool>},
    {"GlobalMaxPool", "", read_node_call<onnx::GlobalMaxPool>},
    {"Conv", "", read_node_call<onnx::Conv>},
    {"ConvTranspose", "", read_node_call<onnx::ConvTranspose>},
};

inline Result<Layer> read_layer(Request request) {
  const std::string& function = request.call.function;
  std::vector<std::string> known;
  for (const Signature& signature : signatures) {
    if (signature.module.empty()) {
      request.rank = 0;
      request.is_module = false;
      if (known.emplace_back(signature.function) == function) return signature.read(request);
      continue;
    }
    for (const int rank : {2, 1, 3}) {
      for (const bool is_module : {false, true}) {
        request.rank = rank;
        request.is_module = is_module;
        known.emplace_back(is_module ? signature.module : signature.function);
        known.back().append(std::to_string(rank)).append("d");
        if (known.back() == function) return signature.read(request);
      }
    }
  }
  const std::string hint = suggestion(function, known);
  return invalid(
      {"layer"}, " ", in_quotes(function), " is not a known pooling or convolution layer",
      hint.empty() ? "; try avg_pool2d, nn.ConvTranspose2d or AveragePool" : hint.c_str());
}

}  // namespace poolproof::detail
