// Everything that `poolproof explain` finds out, before it is put into words or JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/rewrite.hpp>

namespace poolproof::cli {

struct Question {
  Layer layer;
  ShapeRange input;
  Format format;
  Target own;  ///< The layer's framework, with the opset and optimiser setting of all targets.
  bool exact = false;
};

/// One target's part of the answer.
struct Answer {
  Target target;
  Comparison comparison;  ///< On the input, or on the shape that stands for a range of them.
  Evidence evidence;
  std::optional<ShapeRange> output{};      ///< Nothing if the target refuses every input.
  std::optional<RangeComparison> range{};  ///< Nothing for a fixed input.
  std::optional<Result<Rewrite>> fix{};    ///< Nothing unless an ONNX target needs a rewrite.
  std::optional<Parameters> parameters{};  ///< For a described back end that needs none.
};

struct Explanation {
  Question question;
  ShapeRange output;
  std::optional<Layer> adaptive_node;  ///< The one ONNX node that expresses an adaptive pool.
  std::vector<Answer> answers{};
  std::vector<Target> others{};  ///< Those that were not asked about, and that differ.
};

/// "in PyTorch" or "by the specification".
[[nodiscard]] inline std::string in_own_framework(const Question& question) {
  return question.layer.dialect() == Dialect::torch ? "in PyTorch" : "by the specification";
}

void print_text(const Explanation& explanation);
void print_json(const Explanation& explanation);

}  // namespace poolproof::cli
