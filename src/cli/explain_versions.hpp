// Which opsets and runtime versions a difference affects.
#pragma once

#include <string>
#include <vector>

#include "cli/explanation.hpp"

namespace poolproof::cli {

/// "onnx, onnxruntime@1.19.2 to 1.26.0, tensorrt@5": neighbours among the known targets form a run.
[[nodiscard]] std::string names_of(const std::vector<Target>& targets);

/// A table of the verdicts on `input` for every known target and opset, with alike ones joined.
[[nodiscard]] std::string verdict_table(const Question& question, const Shape& input);

}  // namespace poolproof::cli
