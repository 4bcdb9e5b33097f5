// The workloads, the kernels and the floor as C functions for compare.py. Not for several threads.
#include <optional>
#include <string>

#include <poolproof/cpu.hpp>

#include "bench/floor.hpp"
#include "bench/workloads.hpp"

using namespace poolproof;

namespace {

/// The call that `bench_prepare` last set up.
struct Call {
  Plan plan;
  ConstView input;
  ConstView weight;
  View output;
  cpu::Options options;
};

std::optional<Call> call;

std::string json_list(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace

extern "C" {

/// JSON with the instruction set and the workloads.
const char* bench_describe() {
  static std::string text;
  text = R"({"instruction_set":")" + std::string(cpu::instruction_set()) +
         R"(","floor_variants":)" + std::to_string(bench::floor_variants) + R"(,"workloads":[)";
  for (const bench::Workload& workload : bench::all_workloads()) {
    text += R"({"name":")" + std::string(workload.name) + R"(","group":")" + workload.group +
            R"(","layer":")" + workload.layer + R"(","node":")" + bench::onnx_node_of(workload) +
            R"(","input":)" + json_list(workload.input) + R"(,"weight":)" +
            json_list(workload.weight) + "},";
  }
  text.back() = ']';
  text += '}';
  return text.c_str();
}

/// Plans workload `number` on float32 buffers of the given sizes. Returns whether it could.
bool bench_prepare(Index number, bool channels_last, Index scale, int threads, const float* input,
                   Index input_size, const float* weight, Index weight_size, float* output,
                   Index output_size) {
  const Result<Plan> plan =
      bench::plan_of(bench::all_workloads()[static_cast<std::size_t>(number)],
                     channels_last ? Layout::channels_last : Layout::contiguous, scale);
  if (!plan) return false;
  call = {*plan, {input, input_size}, {weight, weight_size}, {output, output_size}, {threads}};
  return true;
}

bool bench_run() {
  const auto& [plan, input, weight, output, options] = *call;
  if (plan.operation() == Operation::conv_transpose) {
    return cpu::conv_transpose(plan, input, weight, {}, output, options).ok();
  }
  return cpu::pool(plan, input, output, {}, options).ok();
}

void bench_floor(int variant) { bench::run_floor(variant, call->input, call->output); }

}  // extern "C"
