// `check`, `fix` and `verify`, which the Python package's `poolproof-onnx` carries out.
#pragma once

#include <string_view>

#include <poolproof/result.hpp>

namespace poolproof::cli {

[[nodiscard]] bool is_model_command(std::string_view word);

/// Becomes `poolproof-onnx` with the same arguments. Returns only if that cannot be started.
[[nodiscard]] Error hand_over(int argc, char** argv);

}  // namespace poolproof::cli
