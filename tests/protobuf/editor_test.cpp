// What the editor does not vouch for.
#include <string>

#include <onnx/defs/parser.h>
#include <onnx/shape_inference/implementation.h>

#include <poolproof/onnx_editor.hpp>

#include "support/catch.hpp"

namespace {

/// After a pool that gives 3 cells for 5, where inference says 4. For 6, both say 4.
std::size_t unchecked_after(int size, const std::string& nodes) {
  const std::string text =
      R"(<ir_version: 8, producer_name: "pytorch", opset_import: ["" : 17]> g (float[1, 1, )" +
      std::to_string(size) + R"(] x) => (float[a, b, c] y) {
      p = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x)
      t = Relu(p)
      )" +
      nodes + "}";
  onnx::ModelProto model;
  REQUIRE(onnx::OnnxParser::Parse(model, text.c_str()).IsOK());
  onnx::shape_inference::InferShapes(model);
  return poolproof::ModelEditor(model).unchecked().size();
}

TEST_CASE("a size that the exporter may have folded is unchecked") {
  for (const std::string nodes : {"n = Constant<value = float {4}>() u = Div(t, n) y = Div(u, n)",
                                  "s = Constant<value = int64[3] {1, -1, 4}>() y = Reshape(t, s)",
                                  "y = AveragePool<kernel_shape = [2], strides = [2]>(t)"}) {
    CAPTURE(nodes);
    CHECK(unchecked_after(5, nodes) == 1);
    CHECK(unchecked_after(6, nodes) == 0);
  }
  CHECK(unchecked_after(5, "y = Add(t, p)") == 0);
  CHECK(unchecked_after(5, "y = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 0>(t)") ==
        0);
}

}  // namespace
