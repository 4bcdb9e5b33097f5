#include "cudnn.hpp"

#if __has_include(<cudnn.h>)

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

#include <cudnn.h>
#include <dlfcn.h>

#include <poolproof/tensor.hpp>

namespace poolproof::bench {
namespace {

using detail::PlanAccess;
using Call = std::function<void(Index)>;

void* library() {
  static void* const loaded =
      dlopen(("libcudnn.so." + std::to_string(CUDNN_MAJOR)).c_str(), RTLD_NOW);
  return loaded;
}

void require_success(cudnnStatus_t status, const std::string& function) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw std::runtime_error(function + " failed with status " + std::to_string(status));
}

#define CUDNN_SYMBOL(function) reinterpret_cast<decltype(&(function))>(dlsym(library(), #function))
#define CUDNN(function, ...) require_success(CUDNN_SYMBOL(function)(__VA_ARGS__), #function)

template <class Object>
std::shared_ptr<Object> create(cudnnStatus_t (*make)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  require_success(make(&object), "creating a cuDNN object");
  return {object, destroy};
}

#define CUDNN_CREATE(kind) create(CUDNN_SYMBOL(cudnnCreate##kind), CUDNN_SYMBOL(cudnnDestroy##kind))

cudnnHandle_t handle_on(cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  if (handle == nullptr) CUDNN(cudnnCreate, &handle);
  CUDNN(cudnnSetStream, handle, stream);
  return handle;
}

cudnnDataType_t type_of(DType dtype) {
  if (dtype == DType::float16) return CUDNN_DATA_HALF;
  return dtype == DType::bfloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

cudnnTensorFormat_t format_of(Layout layout) {
  return layout == Layout::contiguous ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
}

/// cuDNN needs two spatial axes at least, so a 1-D tensor gets a height of 1.
std::vector<int> sizes_of(const Shape& shape) {
  std::vector<int> sizes;
  for (const Index size : shape) sizes.push_back(static_cast<int>(size));
  if (sizes.size() == 3) sizes.insert(sizes.begin() + 2, 1);
  return sizes;
}

auto describe(const Shape& shape, Format format) {
  auto tensor = CUDNN_CREATE(TensorDescriptor);
  const std::vector<int> sizes = sizes_of(shape);
  CUDNN(cudnnSetTensorNdDescriptorEx, tensor.get(), format_of(format.layout), type_of(format.dtype),
        static_cast<int>(sizes.size()), sizes.data());
  return tensor;
}

constexpr float one = 1;
constexpr float zero = 0;

Call pool_call(const Plan& plan, const Operands& operands, cudnnHandle_t handle) {
  const detail::PoolPlan& pool = PlanAccess::pool(plan);
  const int rank = std::max(pool.rank, 2);
  int kernel[3];
  int stride[3];
  int padding[3];
  for (int a = 0; a < rank; ++a) {
    const detail::PoolAxis& axis = pool.axis[3 - rank + a];
    if (axis.dilation != 1 || (axis.adaptive && axis.input % axis.output != 0)) return {};
    kernel[a] = static_cast<int>(axis.adaptive ? axis.input / axis.output : axis.kernel);
    stride[a] = axis.adaptive ? kernel[a] : static_cast<int>(axis.stride);
    padding[a] = static_cast<int>(axis.pad_begin);
  }
  const cudnnPoolingMode_t average = pool.divisor == detail::Divisor::padded_taps
                                         ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                         : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  const auto layer = CUDNN_CREATE(PoolingDescriptor);
  CUDNN(cudnnSetPoolingNdDescriptor, layer.get(),
        pool.reduction == detail::Reduction::average ? average : CUDNN_POOLING_MAX,
        CUDNN_PROPAGATE_NAN, rank, kernel, padding, stride);
  const auto x = describe(plan.input_shape(), plan.format());
  const auto y = describe(plan.output_shape(), plan.format());
  return [=, &operands](Index set) {
    CUDNN(cudnnPoolingForward, handle, layer.get(), &one, x.get(), operands.input(set).data(),
          &zero, y.get(), operands.output(set).data());
  };
}

/// cuDNN wants the weight in the input's layout.
support::DeviceBuffer weight_for(const Plan& plan, const Operands& operands) {
  Tensor weight = *Tensor::zeros(plan.weight_shape(), {plan.format().dtype});
  support::copy_elements(operands.weight(), weight).value();
  return *support::DeviceBuffer::copy_of(*weight.with_layout(plan.format().layout));
}

/// ConvTranspose is the gradient of a convolution with respect to its input.
Call conv_call(const Plan& plan, const Operands& operands, cudnnHandle_t handle) {
  const detail::ConvPlan& conv = PlanAccess::conv(plan);
  const int rank = std::max(conv.rank, 2);
  int padding[3];
  int stride[3];
  int dilation[3];
  for (int a = 0; a < rank; ++a) {
    const detail::ConvAxis& axis = conv.axis[3 - rank + a];
    padding[a] = static_cast<int>(axis.begin);
    stride[a] = static_cast<int>(axis.stride);
    dilation[a] = static_cast<int>(axis.dilation);
  }
  const auto layer = CUDNN_CREATE(ConvolutionDescriptor);
  CUDNN(cudnnSetConvolutionNdDescriptor, layer.get(), rank, padding, stride, dilation,
        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  CUDNN(cudnnSetConvolutionGroupCount, layer.get(), static_cast<int>(conv.groups));
  const auto w = CUDNN_CREATE(FilterDescriptor);
  CUDNN(cudnnSetFilterNdDescriptor, w.get(), type_of(conv.format.dtype),
        format_of(conv.format.layout), rank + 2, sizes_of(plan.weight_shape()).data());
  const auto x = describe(plan.input_shape(), plan.format());
  const auto y = describe(plan.output_shape(), plan.format());

  const bool is_float = conv.format.dtype == DType::float32;
  CUDNN(cudnnSetConvolutionMathType, layer.get(), is_float ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH);
  constexpr int most = 2 * CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  cudnnConvolutionBwdDataAlgoPerf_t found[most] = {};
  int count = 0;
  CUDNN(cudnnFindConvolutionBackwardDataAlgorithm, handle, w.get(), x.get(), layer.get(), y.get(),
        most, &count, found);
  const auto best = found[0];
  require_success(best.status, "the search for an algorithm");
  if (!is_float) CUDNN(cudnnSetConvolutionMathType, layer.get(), best.mathType);
  const auto weight = std::make_shared<support::DeviceBuffer>(weight_for(plan, operands));
  const auto workspace = std::make_shared<support::DeviceBuffer>(
      *support::DeviceBuffer::allocate(static_cast<Index>(best.memory), DType::uint8));
  return [=, &operands](Index set) {
    CUDNN(cudnnConvolutionBackwardData, handle, &one, w.get(), weight->view().data(), x.get(),
          operands.input(set).data(), layer.get(), best.algo, workspace->view().data(), best.memory,
          &zero, y.get(), operands.output(set).data());
  };
}

}  // namespace

std::string cudnn_version() {
  if (library() == nullptr) return "not found on the library path";
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    CUDNN(cudnnGetProperty, part, &number);
    version += (version.empty() ? "" : ".") + std::to_string(number);
  }
  return version;
}

Call cudnn_call(const Plan& plan, const Operands& operands, cudaStream_t stream) {
  if (library() == nullptr) return {};
  return (PlanAccess::is_pool(plan) ? pool_call : conv_call)(plan, operands, handle_on(stream));
}

}  // namespace poolproof::bench

#else

namespace poolproof::bench {

std::string cudnn_version() { return "cudnn.h was not found when this program was built"; }

std::function<void(Index)> cudnn_call(const Plan& /*plan*/, const Operands& /*operands*/,
                                      cudaStream_t /*stream*/) {
  return {};
}

}  // namespace poolproof::bench

#endif
