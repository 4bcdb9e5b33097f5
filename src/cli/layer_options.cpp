#include "cli/layer_options.hpp"

#include <poolproof/description_file.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "cli/terminal.hpp"

namespace poolproof::cli {

void TargetOptions::add_to(Command& command) {
  command.arguments.push_back({"--opset", "N", "The model's ONNX opset (default 18)", &opset});
  command.arguments.push_back({.name = "--optimize",
                               .placeholder = "on|off",
                               .help = "The runtime's graph optimiser (default on)",
                               .variable = &optimize,
                               .choices = {"on", "off"}});
}

void TargetOptions::add_producer_to(Command& command) {
  command.arguments.push_back({"--producer", "NAME",
                               "The model's producer_name (default: pytorch for a PyTorch layer)",
                               &producer});
}

Result<Target> TargetOptions::target(std::string_view text) const {
  const Result<Target> parsed = read_target(text);
  POOLPROOF_TRY(parsed);
  return applied_to(*parsed);
}

Result<Target> TargetOptions::applied_to(const Target& target) const {
  if (opset < 1) return Error::invalid({"opset"}, " is ", opset, ", but must be at least 1");
  const Target set = target.with_opset(opset).with_optimize(optimize == "on");
  return producer ? set.with_producer(*producer) : set;
}

void LayerOptions::add_to(Command& command, bool takes_files) {
  const std::string file = takes_files ? "|FILE" : "";
  const std::string meaning =
      takes_files ? ": a .npy file, or a shape for 1, 2, 3, ..." : "'s shape";
  command.arguments.insert(
      command.arguments.end(),
      {{"LAYER", "", "A call, as PyTorch or ONNX writes it", &layer, true},
       {"--input", "SHAPE" + file, "The input" + meaning, &input, true},
       {"--weight", "SHAPE" + file, "A convolution's weight" + meaning, &weight},
       {"--dtype", "T", "float32, float64, float16, bfloat16, int64, int8 or uint8", &dtype},
       {"--channels-last", "", "Compute as for that memory layout", &channels_last}});
}

Result<Layer> LayerOptions::read_layer() const {
  if (const Result<detail::Call> call = detail::read_call(layer);
      call && !detail::caveat_of(*call).empty())
    warn(detail::caveat_of(*call));
  if (!weight) return parse_layer(layer);
  const Result<Shape> shape = parse_shape(*weight);
  if (!shape) return Error::invalid({"weight"}, ": ", shape.error().message());
  return parse_layer(layer, *shape);
}

Result<Format> LayerOptions::read_format(DType fallback) const {
  const Result<DType> type = dtype ? parse_dtype(*dtype) : fallback;
  POOLPROOF_TRY(type);
  return Format{*type, channels_last ? Layout::channels_last : Layout::contiguous};
}

std::string example_target() { return to_string(default_runtime()); }

std::string target_names() {
  std::string names;
  for (const Target& runtime : known_runtimes())
    names.append(names.empty() ? "" : ", ").append(runtime_info(runtime).name);
  return names;
}

std::string shipped_names() {
  std::string names;
  for (const std::string& each : shipped_descriptions())
    names.append(names.empty() ? "" : ", ").append(each);
  return names;
}

Argument json_flag(bool& variable) { return {"--json", "", "Print JSON", &variable}; }

}  // namespace poolproof::cli
