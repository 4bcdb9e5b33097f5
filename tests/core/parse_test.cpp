// Text as people paste it.
#include <string>

#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "support/catch.hpp"

using namespace poolproof;

namespace {

std::string reread(const std::string& text) {
  const Result<Layer> layer = parse_layer(text);
  return layer ? to_string(*layer) : std::string(layer.error().message());
}

}  // namespace

TEST_CASE("a PyTorch layer reads the same however it was pasted") {
  const std::string text = GENERATE(
      as<std::string>{}, "avg_pool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True)",
      "nn.AvgPool2d(3, 2, 1, True)", "torch.nn.AvgPool2d(3, stride=2, padding=1, ceil_mode=true,)",
      "torch.nn.functional.avg_pool2d(input=x, kernel_size=3, stride=2, padding=1, ceil_mode=1)",
      "F.avg_pool2d(x, [3], (2,), 1, True, True, None)",
      "F.avg_pool2d(self.relu(x[:, :4], inplace=True), 3, 2, 1, ceil_mode=True)",
      "  (pool.0): AvgPool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True)\r\n",
      "self.pool = nn.AvgPool2d(\n\tkernel_size = 3,  # the stem's, "
      "(3)\n\tstride=2,\n\tpadding=1,\n\tceil_mode=True,\n),",
      "(0-2): 3 x AvgPool2d(kernel_size=3, stride=2, padding=1, ceil_mode=True)",
      "return F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)",
      "torch.ops.aten.avg_pool2d.default(x, [3], [2], [1], True)",
      ">>> m = nn.AvgPool2d(3, 2, 1, True)", "self.pool: nn.Module = nn.AvgPool2d(3, 2, 1, True)",
      R"(y: "f32[1, 2, 6, 6]" = torch.ops.aten.avg_pool2d.default(x, [3], [2], [1], True);  x = None)",
      "%y : [num_users=1] = call_function[target=torch.ops.aten.avg_pool2d.default]"
      "(args = (%x, [3], [2], [1], True), kwargs = {})",
      "%y : [num_users=1] = call_function[target=torch._C._nn.avg_pool2d]"
      "(args = (%x, 3), kwargs = {stride: 2, padding: 1, ceil_mode: True})",
      "\xEF\xBB\xBF`avg_pool2d(3,\xC2\xA0"
      "2, 1, True)`");
  CAPTURE(text);
  CHECK(reread(text) == to_string(torch::avg_pool2d(
                            {.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true})));
}

TEST_CASE("an ONNX node reads the same however it was pasted") {
  const std::string text = GENERATE(
      as<std::string>{}, "MaxPool(kernel_shape=[3, 3], strides=[2, 2], auto_pad='SAME_UPPER')",
      "onnx::MaxPool[auto_pad=\"SAME_UPPER\", kernel_shape=[3, 3], strides=[2, 2]](%x)",
      "%y = MaxPool[auto_pad = 'SAME_UPPER', kernel_shape = [3, 3], strides = [2, 2]](%x)",
      "y = MaxPool <auto_pad: string = \"SAME_UPPER\", kernel_shape: ints = [3, 3], strides: ints "
      "= [2, 2]> (x)",
      "node = onnx.helper.make_node(\n  'MaxPool',\n  inputs=['x'],\n  outputs=['y'],\n"
      "  name='a (b, c=',\n  kernel_shape=[3, 3], strides=[2, 2], auto_pad='SAME_UPPER',\n)",
      "make_node('MaxPool', ['x'], ['y', ''], 'pool', domain='', kernel_shape=[3, 3], "
      "strides=[2, 2], auto_pad='SAME_UPPER')",
      "%5 : Float(1, 16, 4, 4) = onnx::MaxPool[auto_pad='SAME_UPPER', kernel_shape=[3, 3], "
      "strides=[2, 2]](%4)",
      "%/0/y : Float(1, 2, strides=[2, 1], device=cpu) = onnx::MaxPool[auto_pad='SAME_UPPER', "
      "kernel_shape=[3, 3], strides=[2, 2], onnx_name='/0'](%onnx::MaxPool_0), scope: a::b # "
      "f.py:8",
      "0 |  # node_0\n  %\"y\"<FLOAT,[1,2,5,5]> \xE2\xAC\x85\xEF\xB8\x8F ::MaxPool(%\"x\") "
      "{auto_pad='SAME_UPPER', strides=(2, 2), kernel_shape=(3, 3)}",
      "[node_0] y = MaxPool <auto_pad = 'SAME_UPPER', kernel_shape = [3, 3], strides = [2, 2]> (x)",
      "input: 'x'\noutput: 'y'\nname: 'a'\nop_type: 'MaxPool'\nattribute {\n  name: 'auto_pad'\n"
      "  s: 'SAME_UPPER'\n  type: STRING\n}\nattribute {\n  name: 'kernel_shape'\n  ints: 3\n"
      "  ints: 3\n}\nattribute {\n  name: 'strides'\n  ints: 2\n  ints: 2\n}\n"
      "metadata_props {\n  key: 'k'\n  value: 'v'\n}\n",
      "MaxPool\nauto_pad: SAME_UPPER\nkernel_shape: 3, 3\nstrides: 2, 2",
      "op.MaxPool(x, kernel_shape=(3, 3), strides=(2, 2), auto_pad=b'SAME_UPPER')",
      "MaxPool(kernel_shape=[3, 3], strides=[2, 2], auto_pad=\xE2\x80\x9CSAME_UPPER\xE2\x80\x9D)");
  CAPTURE(text);
  CHECK(reread(text) ==
        to_string(Layer(onnx::MaxPool{
            .kernel_shape = {3, 3}, .strides = {2, 2}, .auto_pad = onnx::AutoPad::same_upper})));
}

TEST_CASE("positional arguments follow the signature of the function or of the module") {
  CHECK(parse_layer("nn.MaxPool1d(2, 2, 0, 1, True)")->as<torch::MaxPool>().return_indices);
  CHECK(parse_layer("F.max_pool1d(x, 2, 2, 0, 1, True)")->as<torch::MaxPool>().ceil_mode);
  CHECK(*parse_layer("ConvTranspose1d(4, 6, 3, 2, 1, 1, 2, False, 5)") ==
        *parse_layer("F.conv_transpose1d(x, w, None, 2, 1, 1, 2, 5)", {4, 3, 3}));
  CHECK(parse_layer("AdaptiveAvgPool2d((6, None))")->as<torch::AdaptiveAvgPool>().output_size ==
        Dims{6, torch::none});
}

TEST_CASE("a second output is read from the call's name or from what it is assigned to") {
  CHECK(parse_layer("Y, I = MaxPool(X, kernel_shape=[2])")->as<onnx::MaxPool>().indices);
  CHECK(parse_layer("%y, %i = MaxPool[kernel_shape = [2]](%x)")->as<onnx::MaxPool>().indices);
  for (const char* text :
       {"%5 : Float(1, 4), %6 : Long(1, 4) = onnx::MaxPool[kernel_shape=[2]](%4)",
        "make_node('MaxPool', ['x'], ['y', 'i'], kernel_shape=[2])",
        "(y, i) = MaxPool(x, kernel_shape=[2])"}) {
    CAPTURE(text);
    CHECK(parse_layer(text)->as<onnx::MaxPool>().indices);
  }
  CHECK_FALSE(parse_layer("Y = MaxPool(X, kernel_shape=[2, 2])")->as<onnx::MaxPool>().indices);
  CHECK(parse_layer("aten.max_pool2d_with_indices.default(x, [2, 2])")
            ->as<torch::MaxPool>()
            .return_indices);
}

TEST_CASE("ATen's operators are read by their own signatures") {
  CHECK(reread("aten._adaptive_avg_pool2d.default(x, [6, 6])") ==
        reread("AdaptiveAvgPool2d((6, 6))"));
  CHECK(reread("aten.convolution.default(x, w, None, [2, 2], [1, 0], [1, 3], True, [0, 1], 4)") ==
        reread("conv_transpose2d(x, w, None, [2, 2], [1, 0], [0, 1], 4, [1, 3])"));
  CHECK(reread("aten.convolution.default(x, w, b, [2], [1], [3], False, [0], 4)") ==
        reread("conv1d(x, w, b, [2], [1], [3], 4)"));
  CHECK_THAT(reread("aten.max_unpool2d.default(x, i, [4, 4])"), contains("has no kernel_size"));
}

TEST_CASE("a node's text tells what a layer does not hold") {
  const auto on = [](const char* text) { return target_for_text(Target::onnxruntime(), text); };
  CHECK_FALSE(on("make_node('ConvTranspose', ['x', 'w'], ['y'])").bias());
  CHECK(on("make_node('ConvTranspose', ['x', 'w', 'b'], ['y'])").bias());
  CHECK(on("make_node('AveragePool', ['x'], ['count_include_pad'], kernel_shape=[2])")
            .default_omitted());
}

TEST_CASE("a Keras layer is pointed to the ONNX node with its padding, not to PyTorch") {
  const auto [text, node] = GENERATE(table<std::string, std::string>({
      {"AveragePooling2D(pool_size=3, strides=2, padding='same')", "AveragePool("},
      {"x = tf.keras.layers.MaxPooling2D((2, 2))(x)", "MaxPool("},
      {"layers.MaxPool1D(2)", "MaxPool("},
      {"Conv2DTranspose(8, 3, strides=2, padding='same')", "ConvTranspose("},
      {"tf.nn.avg_pool2d(x, 3, 2, 'SAME')", "AveragePool("},
  }));
  CHECK_THAT(reread(text), contains("padding rules differ") && contains(node) &&
                               contains("SAME_UPPER") && !contains("did you mean"));
}

TEST_CASE("a layer that cannot be read says why") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"avg_pol2d(3)", "did you mean avg_pool2d?"},
      {"nn.Avgpool2D(3)", "did you mean AvgPool2d?"},
      {"avg_pool2d(kernel=3)", "did you mean kernel_size?"},
      {"AveragePool(kernel_shape=[3], stride=[2])", "did you mean strides?"},
      {"MaxPool(kernel_shape=[3], auto_pad='SAME')", "did you mean SAME_"},
      {"avg_pool2d(stride=2)", "kernel_size is missing"},
      {"avg_pool2d(3, kernel_size=3)", "kernel_size is given twice"},
      {"avg_pool2d(3.5)", "kernel_size is '3.5', but must be an integer"},
      {"avg_pool2d(99999999999999999999)", "overflows"},
      {"avg_pool2d(3, ceil_mode=maybe)", "must be True or False"},
      {"avg_pool2d(kernel_size=3, 3)", "a list needs brackets"},
      {"avg_pool2d(3", "lacks a closing ')'"},
      {"avg_pool2d(3) + 1", "unexpected text"},
      {"make_node('MaxPool', ['x'], ['y'], domain='my.ops')", "only in ONNX's own domain"},
      {"make_node('MaxUnpool', ['x', 'i', 's'], ['y'], kernel_shape=[2])", "third input"},
      {"avg_pool2d(3); max_pool2d(2)", "unexpected text"},
      {"%1 = MaxPool[kernel_shape=[2]](%0), scope: A\n%2 = Relu(%1)", "unexpected text"},
      {"op_type: 'MaxPool'\nop_type: 'AveragePool'", "several nodes"},
      {"getitem = max_pool2d_with_indices[1]", "picks an output"},
      {"paddle.nn.functional.avg_pool2d(x, 3, 2, 1)", "is from 'paddle'"},
      {"torch.ao.nn.quantized.functional.avg_pool2d(x, 3)", "is from 'quantized'"},
      {"y = com.microsoft.nchwc.MaxPool <kernel_shape=[2]> (x)", "only in ONNX's own domain"},
      {"", "must be a call"},
      {"avg_pool2d" + std::string(100, '('), "deeper than 32"},
      {std::string(20000, 'a'), "the limit is 16384"},
  }));
  CHECK_THAT(reread(text), contains(complaint));
}

TEST_CASE("shapes read the same however they were pasted") {
  const std::string text =
      GENERATE(as<std::string>{}, "1x3x32x8", "1,3,32,8", "(1, 3, 32, 8)", "[1, 3, 32, 8,]",
               "torch.Size([1, 3, 32, 8])", "tensor: float32[1,3,32,8]", "<FLOAT,[1,3,32,8]>",
               "input:1x3x32x8", "torch.randn(1, 3, 32, 8)",
               "Float(1, 3, 32, 8, strides=[768, 256, 8, 1], device=cpu)",
               "1\xC3\x97"
               "3 X 32 x 8",
               " 1 3 32 8\r\n");
  CAPTURE(text);
  CHECK(*parse_shape(text) == Shape{1, 3, 32, 8});
}

TEST_CASE("unknown sizes are ranges") {
  CHECK(*parse_shape_range("?x3x32..512") == ShapeRange{{1, 3, 32}, {max_dynamic_extent, 3, 512}});
  CHECK(to_string(*parse_shape_range("(None, 3, 32..512)")) == "?x3x32..512");
  CHECK(to_string(*parse_shape_range("float32[batch,3,max_len]")) == "?x3x?");
  const char* bad =
      GENERATE("", "1x3xfoo", "float16[1,3,8]", "float16 3 8 8", "<INT8,[1,3]>", "1xx3", "1x-3",
               "1x3.5", "9..2", "1x1x1x1x1x1x1x1x1", "1x99999999999999999999");
  CHECK_FALSE(parse_shape_range(bad).ok());
  CHECK_FALSE(parse_shape("1x?").ok());
}

TEST_CASE("names, None and -1 are unknown sizes") {
  const std::string text =
      GENERATE(as<std::string>{}, "N,3,H,W", "Nx3xHxW", "batch x 3 x max_h x w", "N X 3 X H X W",
               "batchx3xheightxwidth", "[-1, 3, -1, -1]", "-1x3x-1x-1", "(None, 3, None, None)",
               "['batch', 3, 'height', 'floor(w/2)']", "float[N,3,unk__1,s77]",
               "f32[s0, 3, s1, s2]", "Float(*, 3, *, *)", "N 3 H W", "N, 3, HxW");
  CAPTURE(text);
  CHECK(to_string(*parse_shape_range(text)) == "?x3x?x?");
}

TEST_CASE("a runtime and its version read the same however they are joined") {
  for (const char* text : {"ONNX Runtime 1.23.2", "onnxruntime-1.23.2", "ORT v1.23.2",
                           "onnx_runtime: 1.23.2", "ONNX Runtime version: 1.23.2"}) {
    CAPTURE(text);
    CHECK(*parse_target(text) == Target::onnxruntime({1, 23, 2}));
  }
  CHECK(*parse_target("trt10") == Target::tensorrt({10}));
  CHECK(*parse_target("TensorRT RTX 1.7.1") == *parse_target("tensorrt-rtx@1.7.1"));
  CHECK(*parse_target("cv2") == *parse_target("opencv"));
  CHECK(*parse_target("PyTorch 2.13.0+cpu") == *parse_target("torch@2.13.0"));
  const char* other = GENERATE("onnxruntime-gpu", "onnxruntime-gpu 1.23.2", "ORT 1.23.2 CUDA",
                               "onnxruntime-1.23.2-gpu", "onnxruntime>=1.23");
  CHECK_FALSE(parse_target(other).ok());
}

TEST_CASE("a version that cannot exist is an error, and one that may come is not") {
  for (const char* text : {"onnxruntime@23", "onnxruntime@1.232", "torch@13", "trt86", "opencv@410",
                           "openvino@25", "ncnn@2026", "tvm@27"}) {
    CHECK_THAT(std::string(parse_target(text).error().message()), contains("has no such version"));
  }
  for (const char* text : {"onnxruntime@1.40", "onnxruntime@2", "openvino@2028.1", "ncnn@20280101"})
    CHECK(parse_target(text).ok());
  for (const Target& target : every_target()) CHECK(parse_target(to_string(target)).ok());
}

TEST_CASE("targets and element types have a few spellings each") {
  CHECK(*parse_target("onnxruntime@1.23.2") == Target::onnxruntime({1, 23, 2}));
  CHECK(*parse_target("TensorRT@8.6.1.6") == Target::tensorrt({8, 6, 1}));
  CHECK(*parse_target("onnxruntime==1.23.2") == Target::onnxruntime({1, 23, 2}));
  CHECK(*parse_target("onnx-inference") == Target::onnx_inference());
  CHECK_THAT(std::string(parse_target("onnxrutime").error().message()),
             contains("did you mean onnxruntime?"));
  CHECK_FALSE(parse_target("onnxruntime@latest").ok());
  CHECK_FALSE(parse_target("onnx@18").ok());
  CHECK(*parse_dtype("torch.bfloat16") == DType::bfloat16);
  CHECK(*parse_dtype("FP16") == DType::float16);
  CHECK(*parse_auto_pad("SAME_LOWER") == onnx::AutoPad::same_lower);
  CHECK_FALSE(parse_auto_pad("SAME").ok());
  CHECK_FALSE(parse_dtype("complex64").ok());
}
