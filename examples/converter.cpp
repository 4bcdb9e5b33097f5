// The steps of docs/converters.md, as one program.
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

#include <poolproof/poolproof.hpp>

using namespace poolproof;

namespace {

void print_output_shape(const std::vector<std::int64_t>& input) {
  const onnx::MaxPool node{
      .kernel_shape = {2, 2}, .strides = {2, 2}, .pads = {1, 1, 1, 1}, .ceil_mode = 1};
  const Result<Shape> shape =
      output_shape(node, input, Target::onnxruntime({1, 20}).with_opset(17));
  if (!shape) {
    std::cout << shape.error().message()
              << '\n';  // It names the attribute, its value and the limit.
    return;
  }
  const std::vector<std::int64_t> dims(shape->begin(), shape->end());
  std::cout << to_string(Shape(dims)) << '\n';
}

void check_every_size(const Layer& layer, const Target& target) {
  const ShapeRange input{.min = {1, 3, 32, 32}, .max = {1, 3, 512, 512}};
  const RangeComparison found = compare_every_size(layer, input, target).value();
  if (is_finding(found.verdict())) {
    std::cout << found.condition() << '\n';
    std::cout << rewrite(layer, input, target)->name() << '\n';
  }
}

void fold_constant(const Layer& layer, const Target& target) {
  const Plan planned = plan(layer, {1, 1, 4, 4}, target).value();
  std::vector<float> x(16);
  std::vector<float> y(static_cast<std::size_t>(element_count(planned.output_shape())));
  std::iota(x.begin(), x.end(), 1.0F);
  cpu::pool(planned, x, y).value();  // Or reference::pool, with nothing to link.
  std::cout << y.back() << '\n';
}

}  // namespace

int main() {
  print_output_shape({1, 3, 5, 5});
  const Layer layer =
      torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  check_every_size(layer, Target::onnxruntime({1, 23, 2}));
  fold_constant(layer, Target::torch());
}
