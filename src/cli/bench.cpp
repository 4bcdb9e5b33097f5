// `poolproof bench`: times the tuned CPU kernels on one layer, or on those of a file.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <memory>

#include <poolproof/cpu.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "bench/figures.hpp"
#include "bench/measure.hpp"
#include "cli/command.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "support/budget.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

using bench::figure;
using bench::milliseconds;

struct Options {
  LayerOptions layer;
  TargetOptions targets;
  std::optional<std::string> as;
  int threads = 1;
  std::optional<double> seconds;
  std::optional<std::string> layers;
  std::optional<std::string> chart;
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
  const std::shared_ptr<bench::Device> device = bench::cpu_device(o.threads);
  const Result<bench::Workspace> space = bench::Workspace::of(plan);
  POOLPROOF_TRY(space);
  const bench::Buffers& buffers = space->buffers();
  Status status = device->run(plan, buffers);
  if (status && !o.no_check) {
    const Result<bench::Workspace> other = bench::Workspace::of(plan);
    POOLPROOF_TRY(other);
    const bench::Buffers& expected = other->buffers();
    timings.reference = *device->seconds([&] { status = bench::run_reference(plan, expected); });
    timings.same_bits =
        same_bits(expected.output, buffers.output) && same_bits(expected.indices, buffers.indices);
  }
  POOLPROOF_TRY(status);
  std::vector<bench::Call> calls = *device->floors(buffers);
  calls.emplace_back([&] { status = device->run(plan, buffers); });
  std::vector<std::vector<double>> times =
      *bench::take_turns(*device, calls, o.seconds.value_or(1));
  POOLPROOF_TRY(status);
  timings.calls = times.back();
  timings.floor = std::min_element(times.begin(), times.end() - 1)->front();
  return timings;
}

/// What the floor moves too: the input and the output.
double bytes_moved(const Plan& plan) {
  const Index elements = element_count(plan.input_shape()) + element_count(plan.output_shape());
  return static_cast<double>(elements * element_size(plan.format().dtype));
}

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

/// Every layer of a file, in one table.
Result<Exit> time_layers(const Options& o, const std::string& file) {
  const LayerOptions& one = o.layer;
  if (!one.layer.empty() || !one.input.empty() || one.weight || one.dtype || one.channels_last ||
      o.no_check) {
    return Error::invalid(
        {"--layers"}, " takes no LAYER, --input, --weight, --dtype, --channels-last or --no-check");
  }
  const Result<std::vector<conformance::Case>> cases = o.targets.read_layers(file, o.as);
  POOLPROOF_TRY(cases);
  std::optional<Progress> progress(std::in_place, "bench");
  bench::Options options{
      .promise = Promise::bits, .device = bench::cpu_device(o.threads), .label = "poolproof"};
  options.seconds = o.seconds.value_or(options.seconds);
  options.compare = false;
  options.progress = [&](Index done, Index total) { progress->update(done, total); };
  const Result<bench::Report> report =
      bench::run(bench::own_kernel(options.device), *cases, options);
  progress.reset();
  POOLPROOF_TRY(report);
  if (o.chart) POOLPROOF_TRY(support::write_file(*o.chart, report->svg()));
  std::cout << (o.json ? report->json() : report->text());
  return report->ok() ? Exit::ok : Exit::findings;
}

Result<Exit> time_command(const Options& o) {
  POOLPROOF_TRY(detail::check_range({"threads"}, o.threads, 1));
  POOLPROOF_TRY(bench::check_seconds(o.seconds.value_or(0)));
  if (o.layers) return time_layers(o, *o.layers);
  if (o.chart) return Error::invalid({"--chart"}, " is given without --layers");
  if (o.layer.layer.empty())
    return Error::invalid({"LAYER"}, " is required, unless --layers is given");
  if (o.layer.input.empty()) return Error::invalid({"--input"}, " is required");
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
  POOLPROOF_TRY(support::check_affordable(*planned, o.no_check ? 1 : 2));
  const Result<Timings> timings = measure(o, *planned);
  POOLPROOF_TRY(timings);
  (o.json ? print_json : print_text)(o, *layer, *target, *planned, *timings);
  return timings->same_bits ? Exit::ok : Exit::findings;
}

}  // namespace

Command bench_command() {
  const auto o = std::make_shared<Options>();
  Command command{.name = "bench",
                  .summary = "Time the CPU kernels on your layers, beside the memory floor",
                  .examples =
                      "poolproof bench 'avg_pool2d(3, 2, 1, ceil_mode=True)' --input 8x64x112x112\n"
                      "poolproof bench 'nn.MaxPool2d(2)' --input 1x64x224x224 --channels-last "
                      "--threads 2\n"
                      "poolproof bench --layers layers.jsonl --chart layers.svg",
                  .arguments = {},
                  .run = [o] { return time_command(*o); }};
  o->layer.add_to(command);
  for (Argument& argument : command.arguments) argument.required = false;
  command.arguments.push_back(
      {"--as", "TARGET", "Whose rules to follow (default: the layer's own framework)", &o->as});
  o->targets.add_to(command);
  command.arguments.insert(
      command.arguments.end(),
      {{"--threads", "N", "Threads for the kernel (default 1)", &o->threads},
       {"--seconds", "S", "About how long to measure a layer (default 1; 0.3 with --layers)",
        &o->seconds},
       {"--layers", "FILE", "Time these in place of LAYER, one JSON line each", &o->layers},
       {"--chart", "FILE", "With --layers, also write a bar chart as SVG", &o->chart},
       {"--no-check", "", "Do not hold the bits against the slow reference first", &o->no_check},
       json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
