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
      "return F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)",
      "torch.ops.aten.avg_pool2d.default(x, [3], [2], [1], True)",
      ">>> m = nn.AvgPool2d(3, 2, 1, True)",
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
  CHECK_FALSE(parse_layer("Y = MaxPool(X, kernel_shape=[2, 2])")->as<onnx::MaxPool>().indices);
  CHECK(parse_layer("aten.max_pool2d_with_indices.default(x, [2, 2])")
            ->as<torch::MaxPool>()
            .return_indices);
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
      {"", "must be a call"},
      {"avg_pool2d" + std::string(100, '('), "deeper than 32"},
      {std::string(20000, 'a'), "the limit is 16384"},
  }));
  CHECK_THAT(reread(text), contains(complaint));
}

TEST_CASE("shapes read the same however they were pasted") {
  const std::string text =
      GENERATE(as<std::string>{}, "1x3x32x8", "1,3,32,8", "(1, 3, 32, 8)", "[1, 3, 32, 8,]",
               "torch.Size([1, 3, 32, 8])", "tensor: float32[1,3,32,8]",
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
  const char* bad = GENERATE("", "1x3xfoo", "float16[1,3,8]", "1xx3", "1x-3", "1x3.5", "9..2",
                             "1x1x1x1x1x1x1x1x1", "1x99999999999999999999");
  CHECK_FALSE(parse_shape_range(bad).ok());
  CHECK_FALSE(parse_shape("1x?").ok());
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
