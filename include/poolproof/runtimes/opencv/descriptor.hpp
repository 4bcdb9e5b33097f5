// OpenCV.
#pragma once

#include <poolproof/runtimes/onnx/departures.hpp>
#include <poolproof/runtimes/opencv/rules.hpp>

namespace poolproof::detail::opencv_rules {

inline constexpr std::string_view aliases[] = {"cv2", "opencv-dnn", "opencv-python",
                                               "opencv-python-headless"};
inline constexpr Version recorded[] = {{4, 10, 0}, {4, 14, 0}, {5, 0, 0}, {5, 1, 0}};

inline constexpr onnx_rules::Lacking lacks[] = {
    {"Div of integers", new_engine},         {"Pad of more than five axes"},
    {"Pad with -infinity", new_engine},      {"Range", new_engine},
    {"ReduceMax of integers", follows_text}, {"Shape", new_engine},
    {"Gather of one row", new_engine},       {"Unsqueeze of a dynamic batch", new_engine}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::opencv,
    .title = "OpenCV",
    .aliases = aliases,
    .recorded = recorded,
    .scope = "its DNN module with the default engine, on the CPU",
    .pool = plan_pool,
    .conv = plan_conv,
    .conv_transpose = plan_conv_transpose,
    .unpool = plan_unpool,
    .size_dependence = size_dependence,
    .lacks = lacks,
    .reads_producer = true,
    .fusion_fault = fusion_fault,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::opencv_rules
