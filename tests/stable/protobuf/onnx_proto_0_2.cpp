// The headers for ONNX's protobuf classes, as release 0.2 offers them.
#include <onnx/defs/parser.h>
#include <onnx/shape_inference/implementation.h>

#include <poolproof/onnx_editor.hpp>
#include <poolproof/onnx_proto.hpp>

#include "support/catch.hpp"

TEST_CASE("0.2: ONNX's protobuf classes") {
  namespace pp = poolproof;
  onnx::ModelProto model;
  REQUIRE(onnx::OnnxParser::Parse(model, R"(
    <ir_version: 8, opset_import: ["" : 17]>
    g (float[1, 3, 3, 3] x) => (float[1, 3, 2, 2] y) {
      y = AveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>(x)
    })")
              .IsOK());
  onnx::shape_inference::InferShapes(model);
  onnx::GraphProto copy = model.graph();
  CHECK(pp::layer_from_node(copy.node(0))->is<pp::onnx::AveragePool>());

  pp::ModelEditor editor(model);
  const std::vector<pp::UncheckedNode>& unchecked = editor.unchecked();
  CHECK(unchecked.empty());
  const pp::ModelLayer& found = editor.layers().at(0);
  CHECK(found.name == "y");
  const pp::Target target = editor.target(pp::Target::onnxruntime({1, 23, 2}));
  const pp::Rewrite fixed = pp::rewrite(found.layer, found.input, target, found.options).value();
  CHECK(fixed.needed());
  CHECK(editor.replace(found, fixed).ok());
  CHECK(pp::emit(fixed, copy, 0, found.inputs, found.outputs).value() == model.graph().node_size());
}
