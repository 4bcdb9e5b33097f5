// Every operator.
#pragma once

#include <poolproof/core/one_of.hpp>
#include <poolproof/ops/average_pool/attributes.hpp>
#include <poolproof/ops/conv/attributes.hpp>
#include <poolproof/ops/conv_transpose/attributes.hpp>
#include <poolproof/ops/lp_pool/attributes.hpp>
#include <poolproof/ops/max_pool/attributes.hpp>
#include <poolproof/ops/max_unpool/attributes.hpp>
#include <poolproof/ops/quantized_pool/attributes.hpp>

namespace poolproof::detail {

// clang-format off
using AnyAttributes = OneOf<
    torch::AvgPool, torch::AdaptiveAvgPool, onnx::AveragePool, onnx::GlobalAveragePool,
    torch::MaxPool, torch::AdaptiveMaxPool, onnx::MaxPool, onnx::GlobalMaxPool,
    torch::Conv, onnx::Conv,
    torch::ConvTranspose, onnx::ConvTranspose,
    torch::LpPool, onnx::LpPool, onnx::GlobalLpPool,
    torch::MaxUnpool, onnx::MaxUnpool,
    onnx::QLinearAveragePool, onnx::QLinearGlobalAveragePool,
    onnx::QDQAveragePool, onnx::QDQGlobalAveragePool>;
// clang-format on

template <class T>
concept TorchAttributes = (Operator<T>::info.dialect == Dialect::torch);

template <class T>
concept OnnxAttributes = (Operator<T>::info.dialect == Dialect::onnx);

}  // namespace poolproof::detail
