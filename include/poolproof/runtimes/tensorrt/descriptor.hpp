// TensorRT behind its ONNX parser.
#pragma once

#include <string_view>

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/tensorrt/operators.hpp>
#include <poolproof/runtimes/tensorrt/rules.hpp>

namespace poolproof::detail::tensorrt_rules {

inline constexpr std::string_view aliases[] = {"trt"};

inline constexpr CauseRemark remarks[] = {{Cause::attribute_unsupported,
                                           "TensorRT: a dilated pool or indices, and in old "
                                           "versions `ceil_mode` or a dilated ConvTranspose. "}};

/// The header of version 5 gives the size that its users reported. Its manual gives another.
inline constexpr ReportedFormula reported_formulas[] = {{"Its header, as users saw it", false},
                                                        {"Its manual", true}};

inline constexpr Runtime descriptor = {
    .info = {.name = name(Framework::tensorrt),
             .aliases = aliases,
             .title = who,
             .dialect = Dialect::onnx,
             .kind = RuntimeKind::implementation,
             .releases = known_majors,
             .lists_releases = true,
             .by_default = true,
             .portable = false,
             .has_optimizer = false,
             .infers_shapes = false,
             .caveat = "TensorRT was never run: its rules come from its header, its parser and "
                       "users' reports.",
             .remarks = remarks,
             .reported_formulas = reported_formulas},
    .evidence = evidence,
    .plan = plan_node<plan>,
    .size_dependence = formulas_only,
    .has_feature = has_feature,
    .adds_in_order = false,
    .fuse_pad = nullptr,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

}  // namespace poolproof::detail::tensorrt_rules
