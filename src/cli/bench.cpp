// `poolproof bench`: times the tuned CPU kernels on one layer.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <iostream>
#include <limits>
#include <memory>
#include <sstream>

#include <poolproof/cpu.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "cli/bench_floor.hpp"
#include "cli/bench_tensors.hpp"
#include "cli/budget.hpp"
#include "cli/command.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "support/json.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  LayerOptions layer;
  TargetOptions targets;
  std::optional<std::string> as;
  int threads = 1;
  double seconds = 1;
  bool no_check = false;
  bool json = false;
};

struct Timings {
  std::vector<double> calls;  ///< Seconds, shortest first.
  double floor = std::numeric_limits<double>::infinity();
  std::optional<double> reference;
  bool same_bits = true;

  [[nodiscard]] double best() const { return calls.front(); }
  [[nodiscard]] double median() const { return calls[calls.size() / 2]; }
};

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Times calls of `function` for about `seconds`, and at least one.
template <class Function>
void time_calls(double seconds, std::vector<double>& times, const Function& function) {
  constexpr int most_calls = 100'000;
  const double end = now() + seconds;
  double stop = 0;
  for (int i = 0; i == 0 || (stop < end && i < most_calls); ++i) {
    const double start = now();
    function();
    stop = now();
    times.push_back(std::max(stop - start, 1e-9));
  }
}

bool same_bits(ConstView a, ConstView b) {
  for (Index i = 0; i < a.size(); ++i) {
    const double x = support::element_at(a, i);
    const double y = support::element_at(b, i);
    if (std::isnan(x) ? !std::isnan(y) : x != y || std::signbit(x) != std::signbit(y)) return false;
  }
  return true;
}

Result<Timings> measure(const Options& o, const Plan& plan) {
  Timings timings;
  Result<BenchTensors> tensors = BenchTensors::make(plan);
  POOLPROOF_TRY(tensors);
  POOLPROOF_TRY(tensors->run(o.threads));
  if (!o.no_check) {
    Result<BenchTensors> expected = BenchTensors::make(plan);
    POOLPROOF_TRY(expected);
    const double start = now();
    POOLPROOF_TRY(expected->run_reference());
    timings.reference = now() - start;
    timings.same_bits = same_bits(expected->output(), tensors->output()) &&
                        same_bits(expected->indices(), tensors->indices());
  }
  // The kernel and the floor take turns, so that a busy moment hits both.
  constexpr int rounds = 8;
  const double turn = o.seconds / (2 * rounds);
  Status status;
  std::vector<double> floors;
  for (int round = 0; round < rounds && status; ++round) {
    time_calls(turn, timings.calls, [&] {
      if (status) status = tensors->run(o.threads);
    });
    time_calls(turn, floors,
               [&] { run_floor(round % floor_variants, tensors->input(), tensors->output()); });
  }
  POOLPROOF_TRY(status);
  std::sort(timings.calls.begin(), timings.calls.end());
  timings.floor = *std::min_element(floors.begin(), floors.end());
  return timings;
}

/// What the floor moves too: the input and the output.
double bytes_moved(const Plan& plan) {
  const Index elements = element_count(plan.input_shape()) + element_count(plan.output_shape());
  return static_cast<double>(elements * element_size(plan.format().dtype));
}

/// With three significant digits or more, and no exponent.
std::string figure(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 0;
  text << std::fixed << std::setprecision(std::max(decimals, 0)) << value;
  return text.str();
}

std::string milliseconds(double seconds) { return figure(seconds * 1e3) + " ms"; }

void print_text(const Options& o, const Layer& layer, const Target& target, const Plan& plan,
                const Timings& t) {
  std::cout << styled(Style::bold, to_string(layer)) << '\n'
            << to_string(plan.input_shape()) << " -> " << to_string(plan.output_shape()) << ", "
            << name(plan.format().dtype) << ", " << name(plan.format().layout) << ", as "
            << to_string(target) << "\n\n"
            << "  kernel     " << milliseconds(t.best()) << " at best, " << milliseconds(t.median())
            << " median, " << figure(bytes_moved(plan) / t.best() / 1e9) << " GB/s ("
            << cpu::instruction_set() << ", " << std::to_string(o.threads)
            << (o.threads == 1 ? " thread)\n" : " threads)\n") << "  floor      "
            << milliseconds(t.floor) << " to read the input and write the output on 1 thread; the "
            << "kernel takes " << figure(t.best() / t.floor) << " times that\n";
  if (!t.reference) return;
  std::cout << "  reference  " << milliseconds(*t.reference) << ", with "
            << (t.same_bits ? styled(Style::good, "the same bits")
                            : styled(Style::bad, "other bits, which is a bug in poolproof"))
            << '\n';
}

void print_json(const Options& o, const Layer& layer, const Target& target, const Plan& plan,
                const Timings& t) {
  using support::Json;
  const Json json{{"layer", to_string(layer)},
                  {"target", to_string(target)},
                  {"input", support::json_of(plan.input_shape())},
                  {"shape", support::json_of(plan.output_shape())},
                  {"dtype", name(plan.format().dtype)},
                  {"layout", name(plan.format().layout)},
                  {"instruction_set", cpu::instruction_set()},
                  {"threads", o.threads},
                  {"calls", t.calls.size()},
                  {"best_seconds", t.best()},
                  {"median_seconds", t.median()},
                  {"bytes_per_second", bytes_moved(plan) / t.best()},
                  {"floor_seconds", t.floor},
                  {"reference_seconds", t.reference ? Json(*t.reference) : Json()},
                  {"same_bits", t.reference ? Json(t.same_bits) : Json()}};
  std::cout << support::json_text(json) << '\n';
}

Result<Exit> bench(const Options& o) {
  POOLPROOF_TRY(detail::check_range({"threads"}, o.threads, 1));
  if (std::isnan(o.seconds) || o.seconds < 0 || o.seconds > 3600) {
    return Error::invalid({"seconds"}, " is ", support::number_text(o.seconds),
                          ", but must be from 0 to 3600");
  }
  const Result<Layer> layer = o.layer.read_layer();
  POOLPROOF_TRY(layer);
  const Result<Shape> input = parse_shape(o.layer.input);
  POOLPROOF_TRY(input);
  const Result<Target> target =
      o.as ? o.targets.target(*o.as) : o.targets.applied_to(own_target(*layer));
  POOLPROOF_TRY(target);
  const Result<Format> format = o.layer.read_format(default_dtype(*layer));
  POOLPROOF_TRY(format);
  const Result<Plan> planned = plan(*layer, *input, *target, *format);
  POOLPROOF_TRY(planned);
  POOLPROOF_TRY(planned->check_has_values());
  POOLPROOF_TRY(check_affordable(*planned, o.no_check ? 1 : 2));
  const Result<Timings> timings = measure(o, *planned);
  POOLPROOF_TRY(timings);
  (o.json ? print_json : print_text)(o, *layer, *target, *planned, *timings);
  return timings->same_bits ? Exit::ok : Exit::findings;
}

}  // namespace

Command bench_command() {
  const auto o = std::make_shared<Options>();
  Command command{.name = "bench",
                  .summary = "Time the CPU kernels on one layer, beside the memory floor",
                  .examples =
                      "poolproof bench 'avg_pool2d(3, 2, 1, ceil_mode=True)' --input 8x64x112x112\n"
                      "poolproof bench 'nn.MaxPool2d(2)' --input 1x64x224x224 --channels-last "
                      "--threads 2",
                  .arguments = {},
                  .run = [o] { return bench(*o); }};
  o->layer.add_to(command);
  command.arguments.push_back(
      {"--as", "TARGET", "Whose rules to follow (default: the layer's own framework)", &o->as});
  o->targets.add_to(command);
  command.arguments.insert(
      command.arguments.end(),
      {{"--threads", "N", "Threads for the kernel (default 1)", &o->threads},
       {"--seconds", "S", "About how long to measure (default 1)", &o->seconds},
       {"--no-check", "", "Do not hold the bits against the slow reference first", &o->no_check},
       json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
