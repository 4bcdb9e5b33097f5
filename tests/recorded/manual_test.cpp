// What docs/operators/ says, against the library.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include <poolproof/compare.hpp>

#include "grade.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::recorded;

namespace {

std::vector<std::string> split(const std::string& text, const std::string& separator) {
  std::vector<std::string> parts;
  std::size_t begin = 0;
  for (std::size_t end = 0; (end = text.find(separator, begin)) != std::string::npos;) {
    parts.push_back(text.substr(begin, end - begin));
    begin = end + separator.size();
  }
  parts.push_back(text.substr(begin));
  return parts;
}

std::string list(const Tensor& tensor) {
  std::string text;
  for (const double value : to_doubles(tensor)) {
    char digits[32];
    std::snprintf(digits, sizeof(digits), "%.4g", value);
    text.append(text.empty() ? "" : ", ").append(std::isnan(value) ? "NaN" : digits);
  }
  return text;
}

/// The answer in the form that `written` has: a shape, indices or values.
std::string answer(const Case& c, const Target& target, const std::string& written) {
  const Result<Plan> plan = plan_case(c, target);
  if (!plan) return "refused";
  if (written.starts_with("shape ")) return "shape " + shape_text(plan->output_shape());
  if (plan->promise() == Promise::shape) return std::string(name(plan->doubt()));
  const Outputs outputs = evaluate(*plan, make_inputs(c, *plan), Backend::reference);
  return plan->has_indices() ? "indices " + list(outputs.indices) : list(outputs.y);
}

}  // namespace

// A row is "| difference | `LAYER` on SHAPE | ANSWER | ANSWER |", and an answer is
// "`TARGET`: result" or "`TARGET` at OPSET: result".
TEST_CASE("the manual's smallest examples are what the library gives") {
  const std::string page = GENERATE("average", "adaptive", "max", "lp", "unpool", "convolution");
  std::ifstream file(POOLPROOF_SOURCE_DIR "/docs/operators/" + page + ".md");
  int rows = 0;
  bool in_examples = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("## ")) in_examples = line == "## Smallest examples";
    if (!in_examples || !line.starts_with("| ") || line.starts_with("| Difference")) continue;
    CAPTURE(line);
    const std::vector<std::string> cells = split(line.substr(0, line.size() - 2), " | ");
    std::string layer = split(cells.at(1), "`").at(1);
    std::erase(layer, ' ');
    Case c = parse_case(layer + " " + split(cells.at(1), " on ").at(1) + " float32 c 0");
    for (const std::string& cell : {cells.at(2), cells.at(3)}) {
      const std::vector<std::string> sides = split(cell, ": ");
      const std::vector<std::string> opset = split(sides.at(0), " at ");
      c.opset = opset.size() > 1 ? std::stoi(opset[1]) : default_opset;
      CHECK(answer(c, read_target(split(cell, "`").at(1)), sides.at(1)) == sides.at(1));
    }
    ++rows;
  }
  CAPTURE(page);
  CHECK(rows >= 3);
}

TEST_CASE("adaptive pooling is refused on ONNX only where no node has its windows") {
  const auto fits = [](const detail::PoolAxis& axis) {
    for (Index i = 0; i < axis.output; ++i) {
      const Window wanted = detail::adaptive_window(i, axis.input, axis.output);
      if (!detail::same_taps(axis.window(i), wanted)) return false;
    }
    return true;
  };
  // The end pad and ceil_mode only choose the number of windows, which is given.
  const auto some_node_fits = [&](Index n, Index m) {
    for (Index kernel = 1; kernel <= n + m; ++kernel) {
      for (Index stride = 1; stride <= n; ++stride) {
        for (Index dilation = 1; dilation <= 4; ++dilation) {
          for (Index pad = 0; pad < kernel * dilation; ++pad) {
            if (fits({n, m, kernel, stride, dilation, pad})) return true;
          }
        }
      }
    }
    return false;
  };
  for (Index n = 1; n <= 20; ++n) {
    for (Index m = 1; m <= 20; ++m) {
      CAPTURE(n, m);
      const Result<Comparison> result =
          compare(torch::adaptive_max_pool1d({m}), {1, 1, n}, Target::onnxruntime());
      CHECK(result->verdict() == (some_node_fits(n, m) ? Verdict::identical : Verdict::refused));
    }
  }
}
