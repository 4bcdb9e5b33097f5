// The kernels, their limits and the workloads as C functions for compare.py. Not for several
// threads.
#include <optional>
#include <string>

#include <poolproof/cpu.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/text.hpp>

#include "bench/floor.hpp"
#include "bench/peak.hpp"
#include "bench/workloads.hpp"
#include "support/budget.hpp"

using namespace poolproof;

namespace {

/// The call that `bench_prepare` last set up.
struct Call {
  Plan plan;
  ConstView input;
  ConstView weight;
  View output;
  View indices;
  cpu::Options options;
};

std::optional<Call> call;

std::string json_list(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

Shape shape_of(const std::string& text) {
  return text.empty() ? Shape() : parse_shape(text).value();
}

}  // namespace

extern "C" {

/// JSON with the instruction set and the standard workloads.
const char* bench_describe() {
  static std::string text;
  text = R"({"instruction_set":")" + std::string(cpu::instruction_set()) +
         R"(","floor_variants":)" + std::to_string(bench::floor_variants) + R"(,"workloads":[)";
  for (const bench::Workload& workload : bench::all_workloads()) {
    text += R"({"name":")" + std::string(workload.name) + R"(","layer":")" + workload.layer +
            R"(","input":)" + json_list(workload.input) + R"(,"weight":)" +
            json_list(workload.weight) + "},";
  }
  text.back() = ']';
  text += '}';
  return text.c_str();
}

/// The one ONNX node with a layer's windows, as a call, or "" if there is none.
const char* bench_node(const char* layer, const char* input, const char* weight) {
  static std::string text;
  const Result<Layer> node = to_onnx(parse_layer(layer, shape_of(weight)).value(), shape_of(input));
  text = node ? to_string(*node) : "";
  return text.c_str();
}

/// Plans a layer as PyTorch, or a node as ONNX Runtime, computes it. Returns whether it could.
bool bench_prepare(const char* text, const char* input, const char* weight, const char* type,
                   bool channels_last, int threads, void* const buffers[4], const Index sizes[4]) {
  const Layer layer = parse_layer(text, shape_of(weight)).value();
  const DType dtype = parse_dtype(type).value();
  const Result<Plan> planned =
      plan(layer, shape_of(input),
           layer.dialect() == Dialect::torch ? Target::torch() : Target::onnxruntime(),
           {dtype, channels_last ? Layout::channels_last : Layout::contiguous});
  if (!planned) return false;
  const auto view = [&](int i, DType of) {
    return sizes[i] == 0 ? View() : View(buffers[i], sizes[i], of);
  };
  call = {*planned,       view(0, dtype),        view(1, dtype),
          view(2, dtype), view(3, DType::int64), {threads}};
  return true;
}

bool bench_run() {
  const auto& [plan, input, weight, output, indices, options] = *call;
  if (plan.operation() == Operation::conv_transpose) {
    return cpu::conv_transpose(plan, input, weight, {}, output, options).ok();
  }
  return cpu::pool(plan, input, output, indices, options).ok();
}

void bench_floor(int variant) {
  bench::run_floor(variant, call->input, call->output);
  if (call->indices.size() > 0) bench::run_floor(variant, call->weight, call->indices);
}

/// The seconds that one core needs for the arithmetic that the order of additions forces.
double bench_arithmetic() {
  const Plan& plan = call->plan;
  const bool has_products = plan.operation() == Operation::conv_transpose;
  if (!has_products && detail::PlanAccess::pool(plan).reduction != detail::Reduction::average)
    return 0;
  const bool is_double = plan.format().dtype == DType::float64;
  static double peaks[2][2] = {};
  double& peak = peaks[is_double ? 1 : 0][has_products ? 1 : 0];
  if (peak == 0) peak = bench::measure_peak(is_double, has_products);
  if (!has_products) return support::tap_count(plan) / peak;
  const Index uses = call->input.size() / plan.input_shape()[1];
  return 2 * static_cast<double>(uses * call->weight.size()) / peak;
}

}  // extern "C"
