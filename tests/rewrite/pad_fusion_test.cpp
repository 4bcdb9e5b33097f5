// A zero Pad in front of a pool. The verdicts here are those seen on the real releases.
#include "rewrite/graphs.hpp"

namespace poolproof::testing {
namespace {

constexpr Dims one_all_round = {1, 1, 1, 1};
constexpr Layer max_node = onnx::MaxPool{.kernel_shape = {3, 3}, .strides = {2, 2}};

Verdict fusion_on(const Layer& pool, const Target& target) {
  return pad_fusion(pool, any_image, one_all_round, target, DType::float32, Target::torch())
      ->verdict();
}

TEST_CASE("folded into MaxPool, the zeros no longer compete") {
  const Target target = Target::onnxruntime({1, 23, 2});
  const PadFusion found = pad_fusion(max_node, any_image, one_all_round, target).value();
  CHECK(found.fused());
  CHECK(found.verdict() == Verdict::windows);
  CHECK(found.input() == Shape{1, 3, 1, 1});

  CHECK(fusion_on(max_node, Target::onnxruntime({1, 26}).with_opset(22)) == Verdict::windows);
  for (const Target& unharmed : {target.with_optimize(false), target.with_opset(22),
                                 Target::onnxruntime({1, 32}), Target::onnx()}) {
    CHECK_FALSE(pad_fusion(max_node, any_image, one_all_round, unharmed)->fused());
  }
}

TEST_CASE("folded into AveragePool, the zeros count only from 1.21") {
  onnx::AveragePool node{.kernel_shape = {2, 2}, .strides = {2, 2}, .pads = {0, 0, 0, 0}};
  CHECK(fusion_on(node, Target::onnxruntime({1, 19, 2})) == Verdict::divisor);
  CHECK(fusion_on(node, Target::onnxruntime({1, 23, 2})) == Verdict::rounding);
  node.ceil_mode = 1;
  CHECK(fusion_on(node, Target::onnxruntime({1, 23, 2})) == Verdict::shape);
}

TEST_CASE("a fused pad as long as the kernel is refused, until 1.32 leaves it apart") {
  const Layer node = onnx::AveragePool{.kernel_shape = {2, 1}};
  CHECK(fusion_on(node, Target::onnxruntime({1, 31})) == Verdict::refused);
  CHECK_FALSE(pad_fusion(node, any_image, one_all_round, Target::onnxruntime({1, 32}))->fused());
}

TEST_CASE("the rewrite stands for both nodes, and leaves no Pad next to the pool") {
  const RewriteOptions options{.zero_pad = one_all_round, .finite_inputs = true};
  const Target target = Target::onnxruntime({1, 23, 2});
  CHECK(operators_of(*rewrite(max_node, any_image, target, options)) == "Pad Slice MaxPool");

  const Rewrite left = rewrite(max_node, any_image, target.with_optimize(false), options).value();
  CHECK_FALSE(left.needed());
  CHECK(operators_of(left) == "Pad MaxPool");
}

TEST_CASE("only a pool can have a zero Pad") {
  const Layer conv = onnx::Conv{.weight = {3, 3, 1, 1}};
  const auto found = pad_fusion(conv, any_image, one_all_round, Target::onnxruntime());
  CHECK_THAT(failure_of(found, ErrorKind::invalid), contains("does not pool"));
}

}  // namespace
}  // namespace poolproof::testing
