// The runtimes that are asked for by name, as release 0.2 offers them.
#include <poolproof/poolproof.hpp>

#include "support/catch.hpp"

TEST_CASE("0.2: further runtimes") {
  namespace pp = poolproof;
  const pp::Layer layer =
      pp::torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  const pp::ShapeRange input{{1, 1, 4, 4}, {1, 1, 4, 4}};
  const std::vector<pp::Target> targets = {pp::Target::openvino({2026, 5, 1}),
                                           pp::Target::opencv({5}).with_producer("pytorch"),
                                           pp::Target::mnn(),
                                           pp::Target::ncnn(),
                                           pp::Target::tract(),
                                           pp::Target::tvm(),
                                           pp::Target::tensorrt_rtx()};
  CHECK(pp::compare(layer, input.min, targets[0])->verdict() == pp::Verdict::divisor);
  CHECK(pp::rewrite_for_all(layer, input, targets)->needed());
  CHECK(pp::pad_barrier_for_all({pp::Target::onnxruntime(), targets[0]}).ok());
  CHECK(pp::parse_targets("all")->size() == pp::every_target().size());
  CHECK(!pp::target_for_range(targets[0], layer, input).is_dynamic());
  CHECK(targets[0].with_dynamic_axis(1).is_dynamic(1));
  CHECK(pp::target_for_text(targets[1], "AveragePool(kernel_shape=[2])").default_omitted());
  CHECK(!pp::runtime_info(targets[0]).scope.empty());
}
