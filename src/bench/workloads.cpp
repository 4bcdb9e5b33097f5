#include "bench/workloads.hpp"

#include <poolproof/bench.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/rules.hpp>

namespace poolproof::bench {

std::span<const Workload> all_workloads() {
  static const Workload all[] = {
      {"resnet-d", "avg_pool2d(2, 2, ceil_mode=True)", {8, 256, 56, 56}},
      {"inception", "avg_pool2d(3, 1, 1)", {8, 192, 35, 35}},
      {"ceil-pad", "avg_pool2d(3, 2, 1, ceil_mode=True)", {8, 64, 112, 112}},
      {"small", "avg_pool2d(3, 2, 1, ceil_mode=True)", {1, 64, 28, 28}},
      {"audio", "avg_pool1d(4, 4, ceil_mode=True)", {8, 128, 16001}},
      {"video", "avg_pool3d(3, 2, 1, ceil_mode=True)", {1, 64, 16, 56, 56}},
      {"max", "max_pool2d(3, 2, ceil_mode=True)", {8, 64, 112, 112}},
      {"pyramid", "adaptive_avg_pool2d(6)", {1, 2048, 64, 64}},
      {"vgg", "adaptive_avg_pool2d(7)", {8, 512, 10, 10}},
      {"global", "adaptive_avg_pool2d(1)", {32, 2048, 7, 7}},
      {"vgg-stem", "max_pool2d(2, 2)", {1, 64, 224, 224}},
      {"resnet-stem", "max_pool2d(3, 2, 1)", {1, 64, 112, 112}},
      {"densenet", "avg_pool2d(2, 2)", {8, 512, 14, 14}},
      {"yolo", "max_pool2d(5, 1, 2)", {1, 256, 20, 20}},
      {"googlenet-aux", "avg_pool2d(5, 3)", {16, 512, 14, 14}},
      {"squeeze", "adaptive_avg_pool2d(1)", {8, 96, 56, 56}},
      {"poolformer", "avg_pool2d(3, 1, 1, count_include_pad=False)", {8, 320, 14, 14}},
      {"c3d", "max_pool3d(2, 2)", {1, 128, 16, 56, 56}},
      {"ecg", "max_pool1d(3, 2, 1)", {16, 64, 2500}},
      {"pspnet", "adaptive_avg_pool2d(3)", {1, 512, 60, 60}},
      {"decoder",
       "conv_transpose2d(stride=2, padding=1, output_padding=1)",
       {1, 256, 16, 32},
       {256, 256, 3, 3}},
  };
  return all;
}

Result<Plan> plan_of(const Workload& workload, Layout layout, Index scale, DType dtype) {
  const Result<Layer> layer = parse_layer(workload.layer, workload.weight);
  POOLPROOF_TRY(layer);
  Shape input = workload.input;
  input[0] *= scale;
  return plan(*layer, input, own_target(*layer), {dtype, layout});
}

Result<std::vector<Case>> workloads(const Target& claim, Format format) {
  std::vector<Case> cases;
  std::optional<Error> refusal;
  for (const Workload& workload : all_workloads()) {
    Result<Case> made = conformance::make_case(
        *parse_layer(workload.layer, workload.weight), workload.input,
        {.claim = claim, .dtype = format.dtype, .layout = format.layout, .name = workload.name});
    if (made) {
      cases.push_back(*std::move(made));
    } else if (!refusal) {
      refusal = made.error();
    }
  }
  if (cases.empty() && refusal) return *refusal;
  return cases;
}

}  // namespace poolproof::bench
