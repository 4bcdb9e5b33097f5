// Reads --layers. It is apart from the other options, which link without the conformance library.
#include "cli/layer_options.hpp"

namespace poolproof::cli {

Result<std::vector<conformance::Case>> TargetOptions::read_layers(
    const std::string& file, const std::optional<std::string>& as) const {
  if (!as && opset != default_opset)
    return Error::invalid({"--opset"}, " needs --as beside --layers");
  if (!as) return conformance::read_layers(file);
  const Result<Target> claim = target(*as);
  POOLPROOF_TRY(claim);
  return conformance::read_layers(file, *claim);
}

}  // namespace poolproof::cli
