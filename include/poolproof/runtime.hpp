// What poolproof says about a runtime besides its plans. `<poolproof/targets.hpp>` looks it up.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <span>
#include <string_view>

#include <poolproof/cause.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

namespace detail {

/// The default of a member that has none. It is not defined, so an incomplete descriptor does not
/// compile.
template <class T>
T must_be_given();

}  // namespace detail

/// Later releases add to the end.
enum class RuntimeKind : std::uint8_t {
  implementation,   ///< It computes values.
  specification,    ///< It is a text, which has opsets and no versions.
  shape_inference,  ///< It computes shapes alone.
};

/// What a runtime adds to the `CauseInfo::condition` of a cause.
struct CauseRemark {
  Cause cause;
  std::string_view text;
};

/// The size of a ConvTranspose as one source gives it: (n-1)s + k - pads, or with d(k-1) added.
struct ReportedFormula {
  std::string_view source;
  bool adds_dilation;
};

/// A node next to a layer in a model. Later releases add to the end.
struct Neighbour {
  std::string_view op_type;
  bool is_before = true;   ///< It gives the layer's input. Otherwise it reads the layer's output.
  bool is_output = false;  ///< It gives an output of the model.
};

struct RuntimeInfo {
  /// On the command line and in JSON.
  std::string_view name = detail::must_be_given<std::string_view>();
  /// Other spellings that `parse_target` takes.
  std::span<const std::string_view> aliases{};
  /// For people.
  std::string_view title = detail::must_be_given<std::string_view>();
  /// What it reads. A layer of the other dialect is translated first.
  Dialect dialect = detail::must_be_given<Dialect>();
  RuntimeKind kind = detail::must_be_given<RuntimeKind>();

  /// The releases that its rules were held against or read from, oldest first.
  std::span<const Version> releases = detail::must_be_given<std::span<const Version>>();
  /// Whether each of them is a target of its own in lists, and the newest stands for no version.
  bool lists_releases = detail::must_be_given<bool>();
  /// Whether `known_targets` has it. A runtime that later releases add is asked for by name.
  bool by_default = detail::must_be_given<bool>();
  /// Whether every rewrite holds on it too, and `portable` covers it.
  bool portable = detail::must_be_given<bool>();

  /// Whether `Target::optimize` bears on it.
  bool has_optimizer = detail::must_be_given<bool>();
  /// Whether it runs ONNX's shape inference when it loads a model, and acts on the result.
  bool infers_shapes = detail::must_be_given<bool>();

  /// The domains besides ONNX's own whose operators it has.
  std::span<const std::string_view> domains{};

  /// A sentence for readers on how little its rules are known, if they were never run.
  std::string_view caveat{};
  std::span<const CauseRemark> remarks{};
  /// The formulas to show for a ConvTranspose whose evidence is `reported`.
  std::span<const ReportedFormula> reported_formulas{};

  /// Which of its back ends and settings the rules are for, such as "its CPU provider".
  std::string_view scope{};
  /// Whether its rules cover float32 alone. Other types and quantised layers are `unknown` there.
  bool float32_only = false;
  /// What its package puts in front of a release's number.
  std::string_view version_prefix{};
};

}  // namespace poolproof

#endif
