// Times a plain max pool beside poolproof's and the memory floor, with Google Benchmark.
#include <algorithm>

#include <poolproof/google_benchmark.hpp>

using namespace poolproof;

namespace {

/// It knows only 2x2 windows with a stride of 2.
bench::Call my_max_pool(const bench::Case& c, const bench::Buffers& buffers) {
  if (c.layer() != torch::max_pool2d({{2, 2}, {2, 2}, {0, 0}, {1, 1}}) || c.format() != Format{})
    return {};
  return [in = c.plan().input_shape(), out = c.plan().output_shape(), buffers] {
    float* result = buffers.output.as<float>();
    for (Index row = 0; row < out[0] * out[1] * out[2]; ++row) {
      const float* top =
          buffers.input.as<float>() + (row / out[2] * in[2] + row % out[2] * 2) * in[3];
      for (Index x = 0; x < 2 * out[3]; x += 2)
        *result++ = std::max({top[x], top[x + 1], top[in[3] + x], top[in[3] + x + 1]});
    }
  };
}

}  // namespace

int main(int argc, char** argv) {
  const auto cases = conformance::parse_layers(R"json(
    {"name": "stem", "layer": "max_pool2d(2)", "input": [1, 64, 56, 56]}
    {"name": "padded", "layer": "max_pool2d(3, 2, 1)", "input": [1, 64, 56, 56]})json");
  benchmark::Initialize(&argc, argv);
  bench::register_benchmarks(my_max_pool, *cases, {.label = "mine"});
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
