// MNN.
#pragma once

#include <poolproof/runtimes/mnn/rules.hpp>
#include <poolproof/runtimes/onnx/departures.hpp>

namespace poolproof::detail::mnn_rules {

inline constexpr Version recorded[] = {{3, 6, 1}};

inline constexpr onnx_rules::Lacking lacks[] = {{"Div of integers"}, {"ReduceMax of integers"}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::mnn,
    .title = "MNN",
    .recorded = recorded,
    .scope = "its converter and CPU back end at full precision, on values above -2^24",
    .pool = plan_pool,
    .conv = plan_conv,
    .conv_transpose = plan_conv_transpose,
    .unpool = onnx_rules::as_written,
    .size_dependence = size_dependence,
    .lacks = lacks,
    .fusion_fault = fusion_fault,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::mnn_rules
