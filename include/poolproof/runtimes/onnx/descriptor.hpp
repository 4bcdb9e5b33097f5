// The text of the ONNX specification.
#pragma once

#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/onnx/rules.hpp>

namespace poolproof::detail::onnx_rules {

constexpr Evidence evidence(const Target& target) { return evidence_at(target.opset()); }

inline constexpr Runtime descriptor = {
    .info = {.name = name(Framework::onnx),
             .title = "ONNX text",
             .dialect = Dialect::onnx,
             .kind = RuntimeKind::specification,
             .releases = {},
             .lists_releases = false,
             .by_default = true,
             .portable = true,
             .has_optimizer = false,
             .infers_shapes = false},
    .evidence = evidence,
    .plan = plan_node<plan>,
    .size_dependence = formulas_only,
    .has_feature = every_feature,
    .adds_in_order = false,
    .fuse_pad = nullptr,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

}  // namespace poolproof::detail::onnx_rules
