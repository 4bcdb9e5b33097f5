// TVM.
#pragma once

#include <poolproof/runtimes/onnx/departures.hpp>
#include <poolproof/runtimes/tvm/rules.hpp>

namespace poolproof::detail::tvm_rules {

inline constexpr std::string_view aliases[] = {"apache-tvm"};
inline constexpr Version recorded[] = {{0, 27, 0}};

inline constexpr onnx_rules::Lacking lacks[] = {{"Reshape of dynamic sizes"}, {"Shape"}};

inline constexpr onnx_rules::Departures departures = {
    .framework = Framework::tvm,
    .title = "TVM",
    .aliases = aliases,
    .recorded = recorded,
    .scope = "its Relax front end and the LLVM target",
    .pool = plan_pool,
    .conv = plan_conv,
    .conv_transpose = plan_conv_transpose,
    .unpool = plan_unpool,
    .size_dependence = formulas_only,
    .lacks = lacks,
};

inline constexpr const Runtime& descriptor = onnx_rules::Departing<departures>::descriptor;

}  // namespace poolproof::detail::tvm_rules
