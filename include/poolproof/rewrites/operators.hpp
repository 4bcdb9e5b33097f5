// The operators that rewrites are made of, and where each may be used.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/rewrites/features.hpp>
#include <poolproof/runtimes/registry.hpp>

namespace poolproof::detail::rewrites {

/// Arithmetic broadcasts from this opset on, and runtimes load no earlier one reliably.
inline constexpr int oldest_opset = 7;

/// The error that says why there is no rewrite.
template <class... Parts>
constexpr Error no_rewrite(std::string_view attribute, const Parts&... parts) {
  return {ErrorKind::unsupported, Cause::none, attribute, "no rewrite: ", parts...};
}

constexpr Status check_feature(std::string_view name, const Target& target) {
  for (const Feature& feature : features) {
    if (feature.name != name) continue;
    if (target.opset() < feature.opset) {
      return no_rewrite("opset", "it would need ", name, " from opset ", feature.opset,
                        ", but the opset is ", target.opset());
    }
    const Runtime& runtime = runtime_of(target);
    if (runtime.has_feature(name, target)) return {};
    if (target.is_described()) {
      return no_rewrite("target", "it would need ", name, ", which the description of ",
                        runtime.info.title, " does not have");
    }
    return no_rewrite("target", "it would need ", name, ", which this ", runtime.info.title,
                      " is not known to support");
  }
  return no_rewrite("target", name, " is not in the table of operators");
}

/// The targets that one rewrite has to serve, all at one opset. There is at least one.
using Targets = std::vector<Target>;

/// Whether the rewrite is only ever lowered by a converter, and never run by a known runtime.
inline bool are_described(const Targets& targets) {
  return std::ranges::all_of(targets, &Target::is_described);
}

inline Status check_feature(std::string_view name, const Targets& targets) {
  for (const Target& target : targets) POOLPROOF_TRY(check_feature(name, target));
  return {};
}

}  // namespace poolproof::detail::rewrites
