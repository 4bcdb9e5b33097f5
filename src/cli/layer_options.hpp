// The arguments that several commands share, declared and read in one way.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/conformance.hpp>
#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>
#include <poolproof/target.hpp>

#include "cli/command.hpp"

namespace poolproof::cli {

/// --opset, --optimize and --producer.
struct TargetOptions {
  int opset = default_opset;
  std::string optimize = "on";
  std::optional<std::string> producer;

  void add_to(Command& command);
  void add_producer_to(Command& command);

  /// Reads a TARGET and applies the options to it.
  [[nodiscard]] Result<Target> target(std::string_view text) const;

  /// Applies the options, or says what is wrong with them.
  [[nodiscard]] Result<Target> applied_to(const Target& target) const;

  /// The cases of a layers file, as the target `as` or else as each layer's own framework.
  [[nodiscard]] Result<std::vector<conformance::Case>> read_layers(
      const std::string& file, const std::optional<std::string>& as) const;
};

/// LAYER, --input, --weight, --dtype and --channels-last.
struct LayerOptions {
  std::string layer;
  std::string input;
  std::optional<std::string> weight;
  std::optional<std::string> dtype;
  bool channels_last = false;

  /// With `takes_files`, the help says that tensors may be .npy files.
  void add_to(Command& command, bool takes_files = false);

  /// The layer, with --weight read as a shape.
  [[nodiscard]] Result<Layer> read_layer() const;

  /// The element type is `fallback` unless --dtype is given.
  [[nodiscard]] Result<Format> read_format(DType fallback = DType::float32) const;
};

/// For help texts: a runtime with its version, and every runtime.
[[nodiscard]] std::string example_target();
[[nodiscard]] std::string target_names();

/// Those of the descriptions that come with poolproof.
[[nodiscard]] std::string shipped_names();

/// --json.
[[nodiscard]] Argument json_flag(bool& variable);

}  // namespace poolproof::cli
