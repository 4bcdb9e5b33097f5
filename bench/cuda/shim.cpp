// The workloads and the kernels as C functions, for compare_torch.py. Not for several threads.
#include <cstddef>
#include <string>

#include <poolproof/cuda.hpp>

#include "bench/workloads.hpp"

using namespace poolproof;

namespace {

/// A dense tensor on the device, as compare_torch.py describes it. Of rank 0 if there is none.
struct DeviceTensor {
  void* data;
  Index rank;
  Index sizes[5];

  [[nodiscard]] Shape shape() const {
    Shape result;
    for (Index i = 0; i < rank; ++i) result.push_back(sizes[i]);
    return result;
  }

  [[nodiscard]] View view(DType dtype) const {
    return rank == 0 ? View() : View(data, element_count(shape()), dtype);
  }
};

Status run(const char* layer, Format format, const DeviceTensor* tensors, CUstream_st* stream) {
  const DeviceTensor& input = tensors[0];
  const DeviceTensor& weight = tensors[1];
  const DeviceTensor& output = tensors[2];
  const DType dtype = format.dtype;
  const Result<Plan> plan =
      bench::plan_of({"", layer, input.shape(), weight.shape()}, format.layout, 1, dtype);
  POOLPROOF_TRY(plan);
  if (plan->output_shape() != output.shape()) {
    return Error::invalid({"output"}, " is ", output.shape(), ", not ", plan->output_shape());
  }
  if (weight.rank == 0) {
    return cuda::pool(*plan, input.view(dtype), output.view(dtype), tensors[3].view(DType::int64),
                      {stream});
  }
  return cuda::conv_transpose(*plan, input.view(dtype), weight.view(dtype), {}, output.view(dtype),
                              {stream});
}

std::string text;

}  // namespace

extern "C" {

/// A line for each workload, with its name, layer, input shape and weight shape between tabs.
const char* shim_all_workloads() {
  text.clear();
  for (const bench::Workload& workload : bench::all_workloads()) {
    text += std::string(workload.name) + '\t' + workload.layer;
    for (const Shape& shape : {workload.input, workload.weight}) {
      text += '\t';
      for (const Index size : shape) text += std::to_string(size) + ' ';
    }
    text += '\n';
  }
  return text.c_str();
}

/// Queues a PyTorch layer on its input, weight, output and indices. Returns the error, or "".
const char* shim_run(const char* layer, const char* dtype, bool channels_last, const void* tensors,
                     CUstream_st* stream) {
  Format format = {DType::float32, channels_last ? Layout::channels_last : Layout::contiguous};
  for (const DType other : {DType::float64, DType::float16, DType::bfloat16}) {
    if (name(other) == dtype) format.dtype = other;
  }
  const Status status = run(layer, format, static_cast<const DeviceTensor*>(tensors), stream);
  text = status ? "" : status.error().message();
  return text.c_str();
}

}  // extern "C"
