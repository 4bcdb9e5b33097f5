// The names of release 0.2 that its other programs do not use. Never edit it.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include <poolproof/bench.hpp>
#include <poolproof/conformance.hpp>
#include <poolproof/description.hpp>
#include <poolproof/onnx_editor.hpp>
#include <poolproof/poolproof.h>
#include <poolproof/poolproof.hpp>
#ifdef WITH_GOOGLE_BENCHMARK
#include <poolproof/google_benchmark.hpp>
#endif

#include "support/catch.hpp"

namespace names_0_2 {

namespace pp = poolproof;
namespace suite = pp::conformance;
using Names = std::vector<std::string>;

constexpr pp::Target runtime = pp::Target::onnxruntime({1, 23, 2});

bool has(const auto& list, const auto& entry) {
  return std::find(std::begin(list), std::end(list), entry) != std::end(list);
}

TEST_CASE("0.2: scales and causes") {
  using enum pp::Cause;
#define SPELT(cause) static_assert(pp::name(cause) == #cause)
  SPELT(auto_pad_ignored);
  SPELT(ceil_mode_ignored);
  SPELT(crash);
  SPELT(crop_misplaced);
  SPELT(depends_on_neighbours);
  SPELT(dilations_ignored);
  SPELT(extra_axis);
  SPELT(indices_by_plane);
  SPELT(lp_overhang_scaled);
  SPELT(lp_signed_powers);
  SPELT(no_rule);
  SPELT(output_shape_too_small);
  SPELT(pads_always_counted);
  SPELT(same_pads_misplaced);
  SPELT(shape_not_inferred);
  SPELT(uneven_pads);
  SPELT(unpool_index_numbering);
  SPELT(unpool_output_shape);
  SPELT(window_too_large);
#undef SPELT
  CHECK((has(pp::all_causes, none) && has(pp::all_causes, no_rule)));
  const pp::CauseInfo& info = pp::cause_info(whole_kernel_divisor);
  CHECK((info.name == "whole_kernel_divisor" && info.verdict == pp::Verdict::divisor));
  CHECK((!info.catch_all && pp::cause_info(other_divisor).catch_all));
  CHECK(info.priority != pp::cause_info(other_divisor).priority);
  CHECK(info.sentence == pp::describe(whole_kernel_divisor));
  for (const auto text : {info.title, info.condition, info.remedy, info.shows, info.lacks})
    CHECK(!text.empty());

  static_assert(pp::worse(pp::Verdict::shape, pp::Verdict::divisor) == pp::Verdict::shape);
  static_assert(pp::weaker(pp::Evidence::measured, pp::Evidence::assumed) == pp::Evidence::assumed);
  static_assert(pp::weaker(pp::Promise::shape, pp::Promise::bits) == pp::Promise::shape);
  static_assert(pp::is_wrong_answer(pp::Verdict::shape));
  static_assert(!pp::is_wrong_answer(pp::Verdict::refused));
  static_assert(pp::is_pooling(pp::Operation::lp_pool));
  static_assert(!pp::is_pooling(pp::Operation::max_unpool));
  static_assert(pp::is_convolution(pp::Operation::conv_transpose));
  static_assert(pp::name(pp::Compared::nothing) == "nothing");
  static_assert(pp::name(pp::Compared::windows) == "windows");
  static_assert(pp::name(pp::LastWindow::dropped) == "dropped");
  static_assert(pp::name(pp::LastWindow::kept) == "kept");
  static_assert(pp::name(pp::Pads::same_valid) == "same_valid");
  static_assert(pp::name(pp::Rounding::floor) == "floor");
  static_assert(pp::name(pp::Counted::kernel) == "kernel");
  static_assert(pp::name(pp::PaddingMode::same) == "same");
  static_assert(pp::name(pp::PaddingMode::valid) == "valid");
  static_assert(pp::name(pp::Framework::described) == "described");
  CHECK(has(pp::all_dtypes, pp::DType::uint8));
  CHECK(pp::Error::invalid({"stride"}, " is ", 0).attribute() == "stride");
  CHECK(pp::Error::unsupported({"rank"}, " is ", 9).kind() == pp::ErrorKind::unsupported);
}

TEST_CASE("0.2: layers and their plans") {
  const pp::AttributeValue two = 2;
  CHECK(two.variant() == pp::AttributeValue::Variant(pp::Index{2}));
  const pp::Layer maximum = *pp::make_layer("MaxPool", pp::AttributeMap{{"kernel_shape", two}});
  CHECK(pp::has_indices(*pp::with_indices(maximum)));
  CHECK(has(pp::layer_names(pp::Dialect::onnx), "GlobalLpPool"));
  CHECK(*pp::attribute_names("lp_pool2d") ==
        Names{"norm_type", "kernel_size", "stride", "ceil_mode"});
  const pp::Layer global = pp::onnx::GlobalLpPool{.p = 3};
  CHECK((global.is_global() && !global.is_adaptive() && !pp::with_indices(global)));
  CHECK(pp::plan(global, {1, 1, 4})->norm() == 3.0);
  CHECK(*pp::output_shape(pp::onnx::LpPool{.kernel_shape = 2}, {1, 1, 4}) == pp::Shape{1, 1, 3});
  const pp::torch::LpPool norm{.kernel_size = 2};
  CHECK(*pp::output_shape(pp::torch::lp_pool2d(norm), {1, 4, 6}) == pp::Shape{1, 2, 3});
  CHECK(*pp::output_shape(pp::torch::lp_pool3d(norm), {1, 2, 4, 6}) == pp::Shape{1, 1, 2, 3});
  CHECK(pp::plan(pp::torch::max_unpool1d({2}), {1, 1, 3})->index_limit() == 6);
  CHECK(pp::plan(pp::torch::max_unpool2d({2}), {1, 1, 1, 3})->index_limit() == 12);
  CHECK(pp::plan(pp::torch::max_unpool3d({2}), {1, 1, 1, 1, 3})->index_limit() == 24);
  CHECK(pp::plan(pp::torch::adaptive_avg_pool1d({2}), {1, 1, 5})->is_adaptive());

  const pp::Layer layer = pp::torch::avg_pool2d({3, 2, 1, true});
  const pp::Plan own = *pp::plan(layer, {2, 3, 4, 4});
  const pp::Plan other = *pp::plan(layer, {2, 3, 4, 4}, runtime);
  CHECK(own.division() == pp::Division::padded_cells);
  CHECK(other.division() == pp::Division::whole_kernel);
  CHECK(other.shows(pp::Cause::whole_kernel_divisor));
  CHECK(pp::compare(own, other)->compared() == pp::Compared::values);
  CHECK((own.check_has_shape().ok() && own.check_has_values().ok() && !own.has_empty_window()));
  CHECK(own.output_channels() == 3);
  CHECK(own.first_image().output_shape() == pp::Shape{1, 1, 3, 3});

  const pp::LayerOnTarget side{.layer = pp::torch::max_pool1d({3}), .target = pp::Target::torch()};
  CHECK(*pp::smallest_input(side.layer, pp::ShapeRange::from({1, 1, -1}), side.target) ==
        pp::Shape{1, 1, 3});
}

TEST_CASE("0.2: pasted shapes, targets and nodes") {
  for (const char* text : {"Nx3xHxW", "(None, 3, None, None)", "float[batch,3,h,w]"})
    CHECK(pp::to_string(*pp::parse_shape_range(text)) == "?x3x?x?");
  CHECK(pp::to_string(*pp::parse_shape_range("[-1, 3, 224, 224]")) == "?x3x224x224");
  for (const char* text : {"ONNX Runtime 1.23.2", "onnxruntime-1.23.2", "ORT v1.23.2"})
    CHECK(*pp::parse_target(text) == runtime);
  CHECK(*pp::parse_target("trt10") == pp::Target::tensorrt({10}));
  for (const char* text : {"onnx.helper.make_node('MaxPool', ['x'], ['y'], kernel_shape=[2])",
                           "%5 : Float(1, 1, 3) = onnx::MaxPool[kernel_shape=[2]](%4)"})
    CHECK(*pp::parse_layer(text) == pp::Layer(pp::onnx::MaxPool{.kernel_shape = 2}));
}

TEST_CASE("0.2: targets and their runtimes") {
  constexpr pp::Target model = runtime.with_producer(pp::torch_producer)
                                   .with_default_omitted(true)
                                   .with_bias(false)
                                   .with_dynamic_batch()
                                   .with_dynamic_channels();
  static_assert(model.has_producer() && model.is_from_torch() && !runtime.has_producer());
  static_assert(model.default_omitted() && !model.bias() && runtime.bias());
  static_assert(model.dynamic_batch() && model.dynamic_channels() && !runtime.dynamic_batch());
  static_assert(model.with_runtime(pp::Framework::tvm).with_runtime(runtime) == model);
  static_assert(pp::defining_target(pp::Dialect::onnx, 13) == pp::Target::onnx().with_opset(13));
  static_assert(pp::default_inference() == pp::Target::onnx_inference());
  CHECK(pp::evidence_of(runtime) == pp::Evidence::measured);
  CHECK((pp::loads_opset(runtime) && !pp::loads_opset(runtime.with_opset(25))));
  CHECK(pp::convolves_integers(runtime, "ConvInteger", pp::DType::uint8, pp::DType::uint8));
  CHECK(!pp::convolves_integers(runtime, "ConvInteger", pp::DType::int8, pp::DType::int8));

  const pp::RuntimeInfo& info = pp::runtime_info(runtime);
  CHECK((info.name == "onnxruntime" && info.kind == pp::RuntimeKind::implementation));
  CHECK((info.lists_releases && info.by_default && info.portable && info.has_optimizer));
  CHECK((info.infers_shapes && !info.float32_only && info.caveat.empty()));
  CHECK((has(info.aliases, "ort") && has(info.domains, "com.microsoft")));
  CHECK((has(info.releases, runtime.version()) && has(pp::releases_of(runtime), runtime)));
  for (const pp::CauseRemark& remark : info.remarks)
    CHECK((has(pp::all_causes, remark.cause) && !remark.text.empty()));
  CHECK(pp::runtime_info(pp::Target::onnx()).kind == pp::RuntimeKind::specification);
  CHECK(pp::runtime_info(pp::default_inference()).kind == pp::RuntimeKind::shape_inference);
  CHECK(pp::runtime_info(pp::Target::ncnn()).version_prefix == "1.0.");
  const auto formulas = pp::runtime_info(pp::Target::tensorrt()).reported_formulas;
  CHECK(std::any_of(formulas.begin(), formulas.end(), [](const pp::ReportedFormula& formula) {
    return formula.adds_dilation && !formula.source.empty();
  }));

  const std::vector one = {runtime};
  CHECK(pp::to_string(one, pp::ListStyle::names) == "onnxruntime@1.23.2");
  CHECK(pp::to_string(one, pp::ListStyle::titles) == std::string(info.title) + " 1.23.2");
  CHECK(pp::to_string(pp::releases_of(runtime), pp::ListStyle::prose) == info.title);
}

TEST_CASE("0.2: a node in a model") {
  // Before opset 22, shape inference keeps a last window that starts in the padding.
  const pp::Layer node =
      pp::onnx::MaxPool{.kernel_shape = 2, .strides = 2, .pads = {1, 1}, .ceil_mode = 1};
  const pp::ShapeRange odd = pp::ShapeRange::from({1, 1, 5});
  CHECK((pp::is_misinferred(node, odd, 18) && !pp::is_misinferred(node, odd, 22)));
  CHECK(pp::may_be_misexported(node, odd, 22));
  static_assert(pp::is_exported_adaptive("AveragePool", false, "pytorch"));
  static_assert(!pp::is_exported_adaptive("AveragePool", true, "pytorch"));
  static_assert(std::is_same_v<decltype(pp::UncheckedNode::reason), std::string>);
  CHECK(has(pp::releases_to_judge(node, pp::default_runtime(), false), runtime));

  CHECK((pp::fuses_pads(runtime) && !pp::fuses_pads(pp::Target::onnx())));
  CHECK((pp::fuses_pads_by_rank(runtime) && !pp::fuses_pads_by_rank(runtime.with_optimize(false))));
  // A folded Pad's zeros no longer take part in a maximum.
  const pp::Layer maximum = pp::onnx::MaxPool{.kernel_shape = 2};
  CHECK(pp::is_finding(pp::possible_pad_fusion(maximum, odd, {1, 1}, runtime)->verdict()));
  const pp::Layer grouped = *pp::parse_layer("ConvTranspose(group=2)", {4, 2, 2, 2});
  const pp::Neighbour next{.op_type = "BatchNormalization", .is_before = false, .is_output = false};
  CHECK(!pp::fusion_fault(grouped, {1, 4, 3, 3}, next, pp::Target::opencv({4, 14})).empty());
  CHECK(pp::fusion_fault(grouped, {1, 4, 3, 3}, next, pp::Target::onnx()).empty());

  const pp::Rewrite fix = *pp::rewrite(pp::torch::avg_pool2d({3, 2, 1, true}), {1, 1, 4, 4},
                                       runtime, {.any_float_type = true});
  CHECK(fix.needed());
  for (const pp::RewriteConstant& constant : fix.constants()) CHECK(constant.reals.empty());
}

TEST_CASE("0.2: cases in files, and a kernel for unpooling") {
  const std::filesystem::path folder = std::filesystem::temp_directory_path() /
                                       ("names_0_2_" + std::to_string(std::random_device()()));
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "layers") << R"x({"layer": "max_pool2d(2)", "input": [1, 1, 4, 4]})x";
  std::ofstream(folder / "known") << "# Why.\nerror\n\nmine.* # Why.\n";
  const std::vector<suite::Case> cases = suite::read_layers(folder / "layers").value();
  CHECK(cases.at(0).plan().output_shape() == pp::Shape{1, 1, 2, 2});
  CHECK(*suite::read_known_failures(folder / "known") == Names{"error", "mine.*"});
  CHECK(*suite::write_cases(folder / "cases", cases) == 1);
  CHECK(suite::grade_folder(folder / "cases")->count(suite::Outcome::failed) == 1);
  std::filesystem::remove_all(folder);

  const suite::CaseOptions options{.name = "mine"};
  const suite::Case made = *suite::make_case(pp::torch::max_unpool1d({2}), {1, 1, 2}, options);
  const std::vector<float> x = {3, 4};
  const std::vector<std::int64_t> indices = {1, 2};
  const suite::CaseOperands operands{.input = x, .indices = indices};
  const suite::Case own = *suite::with_operands(made, operands);
  const std::vector<float> y = {0, 3, 4, 0};
  CHECK(suite::grade(own, {{1, 1, 4}, y}).outcome() == suite::Outcome::passed);
  const suite::PlanUnpool unpool = [](const pp::Plan& plan, pp::ConstView input, pp::ConstView at,
                                      pp::View output) {
    return pp::cpu::unpool(plan, input, at, output);
  };
  CHECK(suite::run_cases(suite::plan_kernel({}, {}, unpool), {own})->ok());
  const auto plain = suite::cases(pp::Target::onnx(), {.filter = {"MaxPool1d.types.float32"}});
  CHECK(suite::propose_description(suite::reference_kernel(), *plain)->declined == 0);
}

/// A device of one's own, on which every call takes a second.
struct Slow : pp::bench::Device {
  std::shared_ptr<Device> host = pp::bench::cpu_device();

  [[nodiscard]] std::string name() const override { return "slow"; }
  pp::Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    return host->allocate(bytes);
  }
  pp::Status copy(const void* from, void* to, std::size_t bytes) override {
    return host->copy(from, to, bytes);
  }
  pp::Result<double> seconds(const pp::bench::Call& call) override {
    call();
    return 1.0;
  }
  pp::Status run(const pp::Plan& plan, const pp::bench::Buffers& b) override {
    CHECK((b.weight.absent() && b.bias.absent()));
    return pp::cpu::pool(plan, b.input, b.output, b.indices);
  }
  pp::Result<std::vector<pp::bench::Call>> floors(const pp::bench::Buffers& buffers) override {
    return host->floors(buffers);
  }
  std::optional<double> peak(const pp::Plan& /*plan*/) override { return {}; }
};

TEST_CASE("0.2: a device of one's own") {
  namespace bench = pp::bench;
  using Found = pp::Result<std::shared_ptr<bench::Device>>;
  static_assert(std::is_same_v<decltype(bench::cuda_device()), Found>);
  const bench::Options options{.seconds = 0, .device = std::make_shared<Slow>(), .label = "mine"};
  const bench::Kernel kernel = bench::own_kernel(options.device);
  const suite::Case made = *suite::make_case(pp::torch::max_pool1d({2}), {1, 1, 4}, {.name = "a"});
  const bench::Trial trial = *bench::prepare(kernel, made, options);
  CHECK(trial.grade.outcome() == suite::Outcome::passed);
  CHECK((trial.theirs && trial.ours && trial.floor));
  CHECK(bench::run(kernel, {made}, options)->timings()[0].seconds == 1.0);

#ifdef WITH_GOOGLE_BENCHMARK
  struct : benchmark::BenchmarkReporter {
    Names timed;
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& runs) override {
      if (runs[0].real_accumulated_time >= 1) timed.push_back(runs[0].run_name.function_name);
    }
  } reporter;
  bench::register_benchmarks(kernel, {made}, options);
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
  CHECK(reporter.timed == Names{"a/mine", "a/poolproof", "a/floor"});
#endif
}

TEST_CASE("0.2: the rest of the C API") {
  // The types have the numbers of ONNX's TensorProto.DataType.
  static_assert(POOLPROOF_UINT8 == 2 && POOLPROOF_INT8 == 3 && POOLPROOF_INT64 == 7);
  static_assert(POOLPROOF_FLOAT16 == 10 && POOLPROOF_FLOAT64 == 11 && POOLPROOF_BFLOAT16 == 16);
  static_assert(POOLPROOF_MAX_RANK == 8 && POOLPROOF_CHANNELS_LAST == 1);
  static_assert(POOLPROOF_EXACT == 1 && POOLPROOF_PORTABLE == 8);
  poolproof_attribute given[2] = {{"kernel_size", POOLPROOF_INT, 2, nullptr, 0, 0, nullptr},
                                  {"norm_type", POOLPROOF_REAL, 0, nullptr, 0, 0, nullptr}};
  given[1].real = 1.5;
  poolproof_layer* layer = nullptr;
  REQUIRE(poolproof_layer_create("lp_pool1d", given, 2, &layer) == nullptr);
  CHECK(pp::parse_layer(poolproof_layer_text(layer))->as<pp::torch::LpPool>().norm_type == 1.5);
  poolproof_layer_free(layer);
  given[0].name = "kernel_shape";
  given[1] = {"auto_pad", POOLPROOF_TEXT, 0, nullptr, 0, 0, "VALID"};
  REQUIRE(poolproof_layer_create("MaxPool", given, 2, &layer) == nullptr);
  CHECK_THAT(poolproof_layer_text(layer), contains("VALID"));
  poolproof_layer_free(layer);

  poolproof_range input;
  poolproof_target* target = nullptr;
  poolproof_rewrite* rewrite = nullptr;
  REQUIRE(poolproof_range_parse("1x1x4x4", &input) == nullptr);
  REQUIRE(poolproof_layer_parse("avg_pool2d(2, divisor_override=3)", nullptr, &layer) == nullptr);
  REQUIRE(poolproof_target_parse("onnxruntime@1.23.2", 0, 0, &target) == nullptr);
  REQUIRE(poolproof_rewrite_create(layer, &input, nullptr, target, POOLPROOF_FLOAT32,
                                   POOLPROOF_EXACT | POOLPROOF_PORTABLE, &rewrite) == nullptr);
  CHECK(std::string(rewrite->exactness) == "bit_identical");
  const poolproof_node& last = *rewrite->nodes[rewrite->node_count - 1];
  CHECK((last.input_count > 0 && last.output_count == 1 && *last.domain == '\0'));
  REQUIRE(rewrite->constant_count > 0);
  for (std::size_t i = 0; i < rewrite->constant_count; ++i) {
    const poolproof_constant& constant = *rewrite->constants[i];
    const bool is_real = constant.dtype != POOLPROOF_INT64;
    CHECK(((constant.reals != nullptr) == is_real && (constant.integers == nullptr) == is_real));
    CHECK((*constant.name != '\0' && (constant.shape.count > 0 || constant.count == 1)));
  }
  poolproof_rewrite_free(rewrite);
  poolproof_target_free(target);
  poolproof_layer_free(layer);

  REQUIRE(poolproof_layer_parse("max_pool2d(3, 2, 1)", nullptr, &layer) == nullptr);
  REQUIRE(poolproof_target_parse("onednn", 0, 0, &target) == nullptr);
  REQUIRE(poolproof_rewrite_create(layer, &input, nullptr, target, POOLPROOF_FLOAT32, 0,
                                   &rewrite) == nullptr);
  const poolproof_parameters& p = *rewrite->nodes[0]->parameters;
  CHECK((p.kernel.values[0] == 3 && p.strides.values[0] == 2 && p.dilations.values[0] == 1));
  CHECK((p.pads_begin.values[0] == 1 && p.groups == 1 && p.output_padding.count == 0));
  poolproof_rewrite_free(rewrite);
  poolproof_target_free(target);
  poolproof_layer_free(layer);
}

}  // namespace names_0_2
