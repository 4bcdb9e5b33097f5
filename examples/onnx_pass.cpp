// Fixes a model's pooling and convolution nodes: onnx_pass MODEL.onnx FIXED.onnx TARGET
#include <fstream>
#include <iostream>

#include <onnx/shape_inference/implementation.h>

#include <poolproof/onnx_editor.hpp>
#include <poolproof/parse.hpp>

namespace pp = poolproof;

int main(int argc, char** argv) try {
  onnx::ModelProto model;
  std::ifstream file(argc == 4 ? argv[1] : "", std::ios::binary);
  if (!file || !model.ParseFromIstream(&file)) throw std::runtime_error("no model was read");
  onnx::shape_inference::InferShapes(model);

  pp::ModelEditor editor(model);
  const pp::Target target = editor.target(pp::parse_target(argv[3]).value());
  for (const pp::ModelLayer& found : editor.layers()) {
    const pp::Rewrite fixed = pp::rewrite(found.layer, found.input, target, found.options).value();
    if (!fixed.needed()) continue;
    editor.replace(found, fixed).value();
    std::cout << found.name << ": " << fixed.description() << '\n';
  }
  for (const auto& [name, why] : editor.unchecked()) std::cout << name << ": " << why << '\n';

  std::ofstream out(argv[2], std::ios::binary);
  if (!model.SerializeToOstream(&out) || !out.flush()) throw std::runtime_error("not written");
  return editor.unchecked().empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
