// Holds a plain average pool to PyTorch, in a Catch2 test.
#include <algorithm>
#include <vector>

#include <poolproof/conformance.hpp>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

using namespace poolproof;

namespace {

struct Pooled {
  Shape shape;
  std::vector<float> values;
};

/// The code under test. It works out its own output size.
Pooled my_avg_pool2d(const float* input, const Shape& shape, const torch::AvgPool& options) {
  Pooled out{shape, {}};
  for (int axis = 0; axis < 2; ++axis) {
    const Index size = shape[axis + 2];
    const Index stride = options.stride[axis];
    const Index room = size + 2 * options.padding[axis] - options.kernel_size[axis];
    Index count = (room + (options.ceil_mode ? stride - 1 : 0)) / stride + 1;
    if ((count - 1) * stride >= size + options.padding[axis]) --count;
    out.shape[axis + 2] = count;
  }
  for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
    for (Index i = 0; i < out.shape[2] * out.shape[3]; ++i) {
      const Index top = i / out.shape[3] * options.stride[0] - options.padding[0];
      const Index left = i % out.shape[3] * options.stride[1] - options.padding[1];
      const Index bottom = std::min(top + options.kernel_size[0], shape[2] + options.padding[0]);
      const Index right = std::min(left + options.kernel_size[1], shape[3] + options.padding[1]);
      float sum = 0;
      Index count = 0;
      for (Index y = std::max<Index>(top, 0); y < std::min(bottom, shape[2]); ++y) {
        for (Index x = std::max<Index>(left, 0); x < std::min(right, shape[3]); ++x, ++count) {
          sum += input[(plane * shape[2] + y) * shape[3] + x];
        }
      }
      if (options.count_include_pad) count = (bottom - top) * (right - left);
      // PyTorch adds the quotient to zero, which turns -0 into +0.
      out.values.push_back(sum / static_cast<float>(options.divisor_override.value_or(count)) + 0);
    }
  }
  return out;
}

}  // namespace

TEST_CASE("my_avg_pool2d computes what PyTorch computes") {
  const auto kernel = [](const conformance::Case& c) {
    if (!c.layer().is<torch::AvgPool>() || c.layer().spatial_rank() != 2 ||
        c.format() != Format{}) {
      return conformance::Answer::unsupported();
    }
    const Pooled out = my_avg_pool2d(c.input().view().as<float>(), c.input().shape(),
                                     c.layer().as<torch::AvgPool>());
    return conformance::Answer(out.shape, out.values);
  };
  const conformance::Report report =
      conformance::run(kernel, Target::torch(), {.suite_version = 2}).value();
  INFO(report.text());
  CHECK(report.ok());
}
