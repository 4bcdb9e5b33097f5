// OpenVINO.
#pragma once

#include <poolproof/runtimes/onnx/departures.hpp>
#include <poolproof/runtimes/openvino/rules.hpp>

namespace poolproof::detail::openvino_rules {

inline constexpr std::string_view aliases[] = {"ov"};
inline constexpr Version recorded[] = {{2024, 6, 0}, {2025, 4, 1}, {2026, 5, 1}};

inline constexpr onnx_rules::Lacking lacks[] = {{"Greater that is false for NaN"}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::openvino,
    .title = "OpenVINO",
    .aliases = aliases,
    .recorded = recorded,
    .scope = "its CPU device at float32 precision",
    .pool = plan_pool,
    .conv = plan_conv,
    .conv_transpose = plan_conv_transpose,
    .unpool = plan_unpool,
    .size_dependence = size_dependence,
    .lacks = lacks,
    .fusion_fault = fusion_fault,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::openvino_rules
