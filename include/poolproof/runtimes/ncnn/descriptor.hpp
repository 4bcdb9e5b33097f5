// ncnn.
#pragma once

#include <poolproof/runtimes/ncnn/rules.hpp>
#include <poolproof/runtimes/onnx/departures.hpp>

namespace poolproof::detail::ncnn_rules {

inline constexpr std::string_view aliases[] = {"pnnx"};
inline constexpr Version recorded[] = {{20261020}};

inline constexpr onnx_rules::Lacking lacks[] = {{"Cast"},
                                                {"Div of integers"},
                                                {"Expand"},
                                                {"Gather"},
                                                {"Greater"},
                                                {"Less"},
                                                {"Pad with -infinity"},
                                                {"Pow of negative numbers"},
                                                {"Range"},
                                                {"ReduceMax"},
                                                {"ReduceMax of integers"},
                                                {"ReduceMean"},
                                                {"ReduceSum"},
                                                {"ScatterElements"},
                                                {"Shape"},
                                                {"Where"}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::ncnn,
    .title = "ncnn",
    .aliases = aliases,
    .recorded = recorded,
    .scope = "the CPU in float32, converted by pnnx with fp16=0",
    .version_prefix = "1.0.",
    .pool = plan_pool,
    .conv = plan_conv,
    .conv_transpose = plan_conv_transpose,
    .unpool = onnx_rules::lacks_operator,
    .size_dependence = size_dependence,
    .lacks = lacks,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::ncnn_rules
