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
    .size_dependence = size_dependence,
    .has_feature = [](std::string_view feature,
                      const Target& target) { return has_feature(feature, target.version()); },
    .adds_in_order = false,
    .fuse_pad = nullptr,
    .quantized = std::nullopt,
    .newest_ir_version = nullptr,
};

inline constexpr std::string_view rtx_aliases[] = {"tensorrt_rtx", "trt-rtx"};

inline constexpr Runtime rtx_descriptor = [] {
  Runtime rtx = descriptor;
  rtx.info.name = name(Framework::tensorrt_rtx);
  rtx.info.aliases = rtx_aliases;
  rtx.info.title = "TensorRT-RTX";
  rtx.info.releases = recorded_rtx;
  rtx.info.by_default = false;
  rtx.info.caveat =
      "TensorRT-RTX was run without a GPU: its sizes and refusals are measured, and its windows "
      "and divisors are those of its documentation.";
  rtx.info.remarks = {};
  rtx.info.reported_formulas = {};
  rtx.info.scope = "its parser and builder, without values";
  rtx.has_feature = [](std::string_view feature, const Target& /*target*/) {
    return has_feature(feature, {});
  };
  return rtx;
}();

}  // namespace poolproof::detail::tensorrt_rules
