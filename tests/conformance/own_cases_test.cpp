// Cases from the user's layers, tensors, files and seeds.
#include <cmath>
#include <set>

#include <poolproof/attributes.hpp>
#include <poolproof/compare.hpp>
#include <poolproof/conformance.hpp>
#include <poolproof/parse.hpp>

#include "conformance/internal.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::conformance;

namespace {

bool have_same_data(const Case& a, const Case& b) {
  const auto bits = [](const Case& c) {
    const internal::Operands& o = internal::Access::data(c).operands();
    std::vector<std::uint64_t> all;
    for (const internal::Cells* cells : {&o.input, &o.weight, &o.bias, &o.indices}) {
      for (const double value : *cells) all.push_back(std::bit_cast<std::uint64_t>(value));
    }
    return all;
  };
  return bits(a) == bits(b);
}

std::string refusal(std::string_view text) {
  return std::string(parse_layers(text).error().message());
}

constexpr std::string_view plain_line = R"j({"layer": "max_pool2d(2)", "input": [1, 3, 8, 8]})j";

}  // namespace

TEST_CASE("a case's line gives the same layer, plan and data") {
  for (const Target& claim :
       {Target::torch(), Target::onnx().with_opset(22), Target::onnxruntime()}) {
    std::vector<Case> all = cases(claim, {.suite_version = 2}).value();
    for (const Case& c : random_cases(claim, 300, 7).value()) all.push_back(c);
    for (const Case& c : all) {
      CAPTURE(c.line());
      const Case again = parse_layers(c.line(), claim).value().front();
      REQUIRE(again.layer() == c.layer());
      REQUIRE(again.format() == c.format());
      REQUIRE(again.plan().input_shape() == c.plan().input_shape());
      if (element_count(c.plan().input_shape()) < 100) REQUIRE(have_same_data(again, c));
    }
  }
}

TEST_CASE("a layer keeps its meaning when it is spelt out for each axis") {
  for (const char* text :
       {"avg_pool2d(3, 2, 1, True, False, 5)", "nn.MaxPool2d(3, dilation=2, return_indices=True)",
        "adaptive_avg_pool2d((None, 3))", "lp_pool2d(1.5, 3, ceil_mode=True)",
        "max_unpool2d(3, 2, 1, output_size=[1, 4, 18, 19])",
        "nn.Conv2d(4, 6, 4, padding='same', groups=2)",
        "conv_transpose2d(weight=(4, 2, 3, 3), stride=3, padding=1, output_size=(27, 28))",
        "MaxPool(kernel_shape=[2, 3], pads=[1, 0, 0, 2], storage_order=1, indices=True)",
        "ConvTranspose(weight=(4, 1, 3, 2), strides=[2, 2], group=2, auto_pad='SAME_LOWER')",
        "GlobalLpPool(p=3)",
        "QLinearAveragePool(kernel_shape=[2, 2], x_scale=0.1, y_zero_point=94)"}) {
    CAPTURE(text);
    const Layer layer = parse_layer(text).value();
    const Shape input = {1, 4, 9, 10};
    const Case made = make_case(layer, input).value();
    const Plan asked = plan(layer, input).value();
    CHECK(made.plan().output_shape() == asked.output_shape());
    CHECK_FALSE(is_finding(compare(asked, made.plan())->verdict()));
    CHECK(grade(made, cpu_kernel()(made)).outcome() == Outcome::passed);
  }
}

TEST_CASE("a case is in the claim's words, and has a batch axis") {
  const Case node = make_case(torch::max_pool2d({2}), {3, 8, 8}, {.claim = Target::onnx()}).value();
  CHECK(node.layer().is<onnx::MaxPool>());
  CHECK(node.input().shape() == Shape{1, 3, 8, 8});
  const Layer divided = torch::avg_pool2d({.kernel_size = 2, .divisor_override = 3});
  CHECK_FALSE(make_case(divided, {1, 3, 8, 8}, {.claim = Target::onnx()}).ok());
  CHECK_FALSE(make_case(divided, {1, 3, 8, 8}, {.bias = true}).ok());
  CHECK_FALSE(make_case(divided, {1, 3, 8, 8}, {.name = "../up"}).ok());
  CHECK_THAT(std::string(make_case(divided, {4096, 4096, 4096, 64}).error().message()),
             contains("memory"));
}

TEST_CASE("the rounding bound applies to the user's own tensors") {
  const std::vector<float> input = {1e8F, 1, -1e8F, 1, 1, 2, 3, 4};
  const Case shaped = make_case(torch::avg_pool1d({4}), {1, 1, 8}).value();
  const Case own = with_operands(shaped, {input}).value();
  const auto outcome = [&](float first, float second, Promise promise) {
    return grade(own, Answer({1, 1, 2}, std::vector{first, second}), promise).outcome();
  };
  CHECK(outcome(0.25F, 2.5F, Promise::bits) == Outcome::passed);
  CHECK(outcome(0.5F, 2.5F, Promise::bits) == Outcome::failed);
  CHECK(outcome(0.5F, 2.5F, Promise::rounding) == Outcome::passed);
  CHECK(outcome(0.5F, 2.5001F, Promise::rounding) == Outcome::failed);
  CHECK(own.line().empty());
  CHECK_FALSE(with_operands(shaped, {std::vector<double>(8)}).ok());
  CHECK_FALSE(with_operands(shaped, {std::vector<float>(7)}).ok());
  CHECK_FALSE(with_operands(shaped, {input, input}).ok());
  const Case unpool = make_case(torch::max_unpool1d({2}), {1, 1, 8}).value();
  CHECK_FALSE(with_operands(unpool, {.input = input, .indices = std::vector<Index>(8, 16)}).ok());
}

TEST_CASE("the bound of a very long sum still means something") {
  const std::vector<float> ones(std::size_t{1} << 20U, 1);
  const Case mean =
      with_operands(*make_case(torch::adaptive_avg_pool1d({1}), {1, 1, 1 << 20}), {ones}).value();
  const auto outcome = [&](float value) {
    return grade(mean, Answer({1, 1, 1}, std::vector{value}), Promise::rounding).outcome();
  };
  CHECK(outcome(0.9999F) == Outcome::passed);
  CHECK(outcome(0.998F) == Outcome::failed);
}

TEST_CASE("norms and quantised averages have bounds of their own") {
  const Case norm =
      with_operands(*make_case(torch::lp_pool1d({2, 2}), {1, 1, 2}), {std::vector{3.F, 4.F}})
          .value();
  const auto of_norm = [&](float value) {
    return grade(norm, Answer({1, 1, 1}, std::vector{value})).outcome();
  };
  CHECK(of_norm(std::nextafter(5.F, 6.F)) == Outcome::passed);
  CHECK(of_norm(5.0001F) == Outcome::failed);
  CHECK(of_norm(NAN) == Outcome::failed);

  using Bytes = std::vector<std::uint8_t>;
  const Case shaped =
      make_case(onnx::QLinearAveragePool{.kernel_shape = 4, .strides = 4}, {1, 1, 8}).value();
  const Case mean = with_operands(shaped, {Bytes{1, 1, 2, 2, 1, 2, 2, 2}}).value();
  const auto of_mean = [&](const Bytes& values) {
    return grade(mean, Answer({1, 1, 2}, values)).outcome();
  };
  CHECK(of_mean({1, 2}) == Outcome::passed);
  CHECK(of_mean({2, 2}) == Outcome::passed);
  CHECK(of_mean({2, 1}) == Outcome::failed);
}

TEST_CASE("random cases follow from their seed, and reach every operation") {
  const std::vector<Case> many = random_cases(Target::torch(), 150, 3).value();
  CHECK(random_cases(Target::torch(), 10, 3)->back().line() == many[9].line());
  CHECK(random_cases(Target::torch(), 10, 4)->back().line() != many[9].line());
  std::set<Operation> operations;
  for (const Case& c : many) operations.insert(c.layer().operation());
  CHECK(operations.size() == 5);
  const Report report = run_cases(cpu_kernel(2), many).value();
  CHECK(report.count(Outcome::passed) == 150);
  CHECK_THAT(report.text(), contains("(own cases)"));
  CHECK_FALSE(random_cases(Target::torch(), 0).ok());
  CHECK_FALSE(random_cases(Target::onnxruntime().with_opset(99), 1).ok());
}

TEST_CASE("a layers file may have a byte order mark, blank lines and CRLF") {
  const std::string line(plain_line);
  const auto saved = parse_layers("\xef\xbb\xbf\r\n" + line + "\r\n \t\r\n" + line).value();
  REQUIRE(saved.size() == 2);
  CHECK(saved[1].name() == "max_pool2d.line.float32.4");
  CHECK(saved[0].line() == parse_layers(line)->front().line());
}

TEST_CASE("a bad layers file gets its line and the cause") {
  const std::pair<const char*, const char*> bad[] = {
      {"max_pool2d(2)", "text is not a JSON object"},
      {R"j({"layer": "max_pool2d(2)", "input": [1, 3, 8)j", "text is not a JSON object"},
      {R"j({"layer": "max_pool2d(2)"})j", "input is missing"},
      {R"j({"input": [1, 3, 8, 8]})j", "layer is missing"},
      {R"j({"layer": "max_pool2d(2)", "shape": [1, 3, 8, 8]})j", "key 'shape' is not one of"},
      {R"j({"layer": "max_pool2d(2)", "input": "3x8x8", "input": "3x9x9"})j",
       "key 'input' is given twice"},
      {R"j({"layer": 2, "input": [1, 3, 8, 8]})j", "layer must be a string"},
      {R"j({"layer": "max_pool2d(2)", "input": [1, 3, 8, -8]})j", "input: "},
      {R"j({"layer": "max_pool2d(2, 0)", "input": [1, 3, 8, 8]})j", "stride"},
      {R"j({"layer": "max_pool2d(2)", "input": [1, 3, 8, 8], "layout": "nhwc"})j",
       "layout must be"},
      {R"j({"layer": "max_pool2d(2)", "input": [1, 3, 8, 8], "dtype": "uint8", "values": "nan"})j",
       "values must be"}};
  for (const auto& [line, cause] : bad) {
    CHECK_THAT(refusal(std::string(plain_line) + "\n\n" + line),
               contains(std::string("line 3: ") + cause));
  }
  CHECK(refusal("\n") == "there is no layer");
}

TEST_CASE("the cases of a run have one claim") {
  const std::string node = R"j({"layer": "GlobalMaxPool()", "input": [1, 3, 8, 8]})j";
  const std::string text = std::string(plain_line) + "\n" + node;
  CHECK_FALSE(run_cases(cpu_kernel(), *parse_layers(text)).ok());
  CHECK(run_cases(cpu_kernel(), *parse_layers(text, Target::onnx()))->ok());
  CHECK_FALSE(run_cases(cpu_kernel(), {}).ok());
}
