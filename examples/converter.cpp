// The steps of docs/converters.md, as one program.
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

#include <poolproof/poolproof.hpp>

namespace pp = poolproof;

namespace {

void print_output_shape(const std::vector<std::int64_t>& input) {
  const pp::onnx::MaxPool node{
      .kernel_shape = {2, 2}, .strides = {2, 2}, .pads = {1, 1, 1, 1}, .ceil_mode = 1};
  const pp::Target target = pp::Target::onnxruntime({1, 20}).with_opset(17);
  const pp::Result<pp::Shape> shape = pp::output_shape(node, input, target);
  if (!shape) {
    // The message names the attribute, its value and the limit.
    std::cout << shape.error().message() << '\n';
    return;
  }
  std::cout << pp::to_string(*shape) << '\n';
}

void check_and_fix(const pp::Layer& layer, const pp::Target& target) {
  const auto input = pp::ShapeRange::from({1, 3, -1, -1});
  const pp::RangeComparison found = pp::compare_every_size(layer, input, target).value();
  if (pp::is_finding(found.verdict())) std::cout << found.condition() << '\n';

  const pp::Rewrite fixed = pp::rewrite(layer, input, target).value();
  for (const pp::RewriteNode& node : fixed.nodes()) std::cout << node.op_type << '\n';
}

void fold_constant(const pp::Layer& layer, const pp::Target& target) {
  const pp::Plan plan = pp::plan(layer, {1, 1, 4, 4}, target).value();
  std::vector<float> x(16);
  std::vector<float> y(static_cast<std::size_t>(pp::element_count(plan.output_shape())));
  std::iota(x.begin(), x.end(), 1.0F);
  pp::cpu::pool(plan, x, y).value();  // Or pp::reference::pool, with nothing to link.
  std::cout << y.back() << '\n';
}

}  // namespace

int main() {
  print_output_shape({1, 3, 5, 5});
  const pp::Layer layer =
      pp::torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  check_and_fix(layer, pp::Target::onnxruntime({1, 23, 2}));
  fold_constant(layer, pp::Target::torch());
}
