// tract.
#pragma once

#include <poolproof/runtimes/onnx/departures.hpp>
#include <poolproof/runtimes/tract/rules.hpp>

namespace poolproof::detail::tract_rules {

inline constexpr Version recorded[] = {{0, 23, 9}};

inline constexpr onnx_rules::Lacking lacks[] = {{"Mul of dynamic sizes"}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::tract,
    .title = "tract",
    .recorded = recorded,
    .scope = "the CPU",
    .pool = plan_pool,
    .conv = onnx_rules::as_written,
    .conv_transpose = plan_conv_transpose,
    .unpool = onnx_rules::lacks_operator,
    .size_dependence = formulas_only,
    .lacks = lacks,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::tract_rules
