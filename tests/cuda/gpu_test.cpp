// The public functions on a GPU: what the simulator cannot show.
#include "gpu.hpp"

#include <cstdint>
#include <cstring>
#include <iostream>
#include <thread>
#include <vector>

#include <poolproof/bench.hpp>
#include <poolproof/conformance.hpp>
#include <poolproof/cuda.hpp>
#include <poolproof/text.hpp>

#include "cases.hpp"
#include "cli/cuda_backend.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace cuda_tests;

namespace {

/// Random operands for a plan, and the reference's results.
struct Sample {
  Plan plan;
  Tensor input;
  Tensor weight;
  Tensor output;
  Tensor indices;

  explicit Sample(const std::optional<Case>& test) : plan(test.value().plan) {
    Random random(5);
    const Format format = plan.format();
    const bool pools = plan.operation() != Operation::conv_transpose;
    input =
        random_tensor(plan.input_shape(), format, pools ? Values::spread : Values::whole, random);
    output = *Tensor::zeros(plan.output_shape(), format);
    if (plan.has_indices())
      indices = *Tensor::zeros(plan.output_shape(), {DType::int64, format.layout});
    if (pools) {
      reference_pool(plan, input, output, indices);
    } else {
      weight = random_tensor(plan.weight_shape(), {format.dtype}, Values::whole, random);
      reference_conv_transpose(plan, input, weight, {}, output);
    }
  }
};

Sample pool_sample() { return Sample(make_case(torch::AvgPool{3, 2, 1, true}, {2, 8, 30, 30})); }

Status queue(const Plan& plan, ConstView input, ConstView weight, View output, View indices = {},
             cudaStream_t stream = nullptr) {
  return plan.operation() == Operation::conv_transpose
             ? cuda::conv_transpose(plan, input, weight, {}, output, {stream})
             : cuda::pool(plan, input, output, indices, {stream});
}

bool holds(const View& device, const Tensor& expected) {
  std::vector<std::byte> actual(expected.size_in_bytes());
  copy_elements(device, {actual.data(), device.size(), device.dtype()}).value();
  return std::memcmp(actual.data(), expected.view().data(), actual.size()) == 0;
}

/// Repeats an input along `axis`, its slowest, to more than 2^31 elements. The layer must be one
/// whose results then repeat too. No period is a power of two, so an offset that wraps shows.
template <class Attributes>
void check_past_32_bits(const Attributes& layer, const Shape& period, int axis, Format format,
                        const Target& target = {}) {
  Sample sample(make_case(layer, period, target, format));
  const Index inputs = sample.input.size();
  const Index outputs = sample.output.size();
  const Index repeats = (Index{1} << 31) / inputs + 2;
  Shape shape = period;
  shape[axis] *= repeats;
  const Case test = make_case(layer, shape, target, format).value();
  CAPTURE(test.description);

  const DeviceBuffer x = *DeviceBuffer::allocate(inputs * repeats, format.dtype);
  const DeviceBuffer w = *DeviceBuffer::copy_of(sample.weight);
  const DeviceBuffer y = *DeviceBuffer::allocate(outputs * repeats, format.dtype);
  const DeviceBuffer positions =
      *DeviceBuffer::allocate(sample.indices.size() * repeats, DType::int64);
  copy_elements(sample.input, x.view()).value();
  for (Index i = 1; i < repeats; ++i)
    copy_elements(x.part(0, inputs), x.part(i * inputs, inputs)).value();
  queue(test.plan, x.view(), w.view(), y.view(), positions.view()).value();

  for (Index i = 0; i < repeats; ++i) {
    CAPTURE(i);
    REQUIRE(holds(y.part(i * outputs, outputs), sample.output));
    if (!test.plan.has_indices()) continue;
    REQUIRE(holds(positions.part(i * outputs, outputs), sample.indices));
    auto* const expected = sample.indices.view().as<std::int64_t>();
    for (Index j = 0; j < outputs; ++j) expected[j] += inputs;
  }
}

}  // namespace

TEST_CASE("the kernels pass suite 2 and get a time, on device buffers", "[conformance]") {
  require_gpu();
  const std::shared_ptr<bench::Device> device = bench::cuda_device().value();
  const bench::Kernel kernel = bench::own_kernel(device);
  const conformance::Report report = conformance::run(bench::conformance_kernel(kernel, device), {},
                                                      {.suite_version = 2, .min_run = 0.6})
                                         .value();
  INFO(report.text());
  CHECK(report.ok());
  CHECK(bench::run(kernel, *bench::workloads(), {.seconds = 0, .device = device})->ok());
}

TEST_CASE("the kernels pass every case of the conformance suite", "[conformance]") {
  require_gpu();
  const conformance::Kernel kernel =
      conformance::plan_kernel(cli::cuda_backend::pool, cli::cuda_backend::conv_transpose);
  Index passed = 0;
  for (const Target& claim :
       {Target::torch(), Target::onnx(), Target::onnx().with_opset(22), Target::onnxruntime(),
        Target::onnxruntime({1, 19, 2}), Target::onnxruntime({1, 23, 2}).with_opset(19),
        Target::onnxruntime().with_optimize(false)}) {
    const conformance::Report report = conformance::run(kernel, claim).value();
    INFO(report.text());
    CHECK(report.count(conformance::Outcome::passed) == std::ssize(report.grades()));
    passed += report.count(conformance::Outcome::passed);
  }
  std::cout << "conformance cases passed on the GPU: " << passed << '\n';
}

TEST_CASE("a graph captures a call, which therefore neither allocates nor waits", "[calls]") {
  require_gpu();
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  for (const Sample& sample :
       {pool_sample(), Sample(make_case(torch::ConvTranspose{{8, 8, 3, 3}, 2, 1}, {1, 8, 5, 6}))}) {
    const DeviceBuffer x = *DeviceBuffer::copy_of(sample.input);
    const DeviceBuffer w = *DeviceBuffer::copy_of(sample.weight);
    const DeviceBuffer y = *DeviceBuffer::like(sample.output);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    queue(sample.plan, x.view(), w.view(), y.view(), {}, stream).value();
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    CHECK(!holds(y.view(), sample.output));
    REQUIRE(cudaGraphInstantiateWithFlags(&runnable, graph, 0) == cudaSuccess);
    REQUIRE(cudaGraphLaunch(runnable, stream) == cudaSuccess);
    CHECK(holds(y.view(), sample.output));
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

TEST_CASE("threads may call at once, each on its own stream", "[calls]") {
  require_gpu();
  const Sample sample = pool_sample();
  const DeviceBuffer x = *DeviceBuffer::copy_of(sample.input);
  const Index size = sample.output.size();
  constexpr Index threads = 8;
  constexpr Index calls = 50;
  const DeviceBuffer y = *DeviceBuffer::allocate(threads * calls * size, DType::float32);
  std::vector<std::thread> callers;
  callers.reserve(threads);
  for (Index t = 0; t < threads; ++t) {
    callers.emplace_back([&, t] {
      for (Index i = t * calls; i < (t + 1) * calls; ++i) {
        queue(sample.plan, x.view(), {}, y.part(i * size, size), {}, cudaStreamPerThread).value();
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  for (Index i = 0; i < threads * calls; ++i) REQUIRE(holds(y.part(i * size, size), sample.output));
}

TEST_CASE("bad buffers are errors that leave the GPU usable", "[calls]") {
  require_gpu();
  const Sample sample = pool_sample();
  const DeviceBuffer x = *DeviceBuffer::copy_of(sample.input);
  const DeviceBuffer y = *DeviceBuffer::like(sample.output);
  const Status too_short = cuda::pool(sample.plan, x.part(0, 5), y.view());
  REQUIRE(!too_short);
  CHECK_THAT(std::string(too_short.error().message()), contains("input has 5 elements"));

  int reaches_host = 0;
  REQUIRE(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0) == cudaSuccess);
  const Status on_host = cuda::pool(sample.plan, sample.input, y.view());
  REQUIRE(on_host.ok() == (reaches_host != 0));
  if (!on_host)
    CHECK_THAT(std::string(on_host.error().message()), contains("input is in host memory"));

  cuda::pool(sample.plan, x.view(), y.view()).value();
  CHECK(holds(y.view(), sample.output));
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("a launch that fails is an error with CUDA's name for it", "[calls]") {
  require_gpu();
  const Sample sample = pool_sample();
  const DeviceBuffer x = *DeviceBuffer::copy_of(sample.input);
  const DeviceBuffer y = *DeviceBuffer::like(sample.output);
  // Nothing may be queued on the legacy stream while a stream that waits for it is captured.
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  const Status status = cuda::pool(sample.plan, x.view(), y.view());
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(cudaStreamEndCapture(stream, &graph) != cudaSuccess);
  static_cast<void>(cudaGetLastError());
  cudaStreamDestroy(stream);
  REQUIRE(!status);
  CHECK(status.error().kind() == ErrorKind::system);
  CHECK_THAT(std::string(status.error().message()), contains("(cudaErrorStreamCapture"));
}

TEST_CASE("tensors may have more than 2^31 elements", "[large]") {
  require_gpu(std::size_t{16} << 30);
  const Format contiguous = {DType::float16};
  const Format interleaved = {DType::float16, Layout::channels_last};
  for (const Format format : {contiguous, interleaved}) {
    check_past_32_bits(torch::AvgPool{3, 1, 1}, {7, 24, 61, 67}, 0, format);
    check_past_32_bits(torch::AdaptiveAvgPool{1}, {77, 200, 7, 7}, 0, format);
    check_past_32_bits(torch::ConvTranspose{{2, 2, 2}, 1, 1}, {7, 2, 50001}, 0, format);
  }
  const onnx::MaxPool indexed = {{3, 3}, {3, 3}, {}, {}, {}, 0, 0, true};
  check_past_32_bits(indexed, {7, 24, 61, 67}, 0, contiguous, Target::onnx());
  // One plane of that size.
  const onnx::MaxPool along = {{7}, {7}, {}, {}, {}, 0, 0, true};
  check_past_32_bits(along, {1, 1, 700007}, 2, contiguous, Target::onnx());
}

// CTest hides every GPU from this one.
TEST_CASE("without a GPU every call says so", "[.][no-gpu]") {
  Sample sample = pool_sample();
  for (const Status& status :
       {cuda::available(), cuda::pool(sample.plan, sample.input, sample.output)}) {
    REQUIRE(!status);
    CHECK(status.error().kind() == ErrorKind::system);
    CHECK_THAT(std::string(status.error().message()), contains("no GPU") && contains("(cudaError"));
  }
}
