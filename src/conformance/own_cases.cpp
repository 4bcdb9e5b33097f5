// Cases from the user's own layers and tensors.
#include <algorithm>
#include <cmath>
#include <string_view>

#include <poolproof/conformance.hpp>
#include <poolproof/core/buffers.hpp>

#include "conformance/internal.hpp"
#include "support/budget.hpp"
#include "support/escape.hpp"

namespace poolproof::conformance {
namespace {

using internal::Access;
using internal::Cells;

/// A name is also that of a folder.
Status check_name(const std::string& name) {
  constexpr std::size_t longest = 100;
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  if (name.size() <= longest && name.find_first_not_of(letters) == std::string::npos &&
      name[0] != '.' && name != "suite.json") {
    return {};
  }
  return Error::invalid({"name"}, " is '", support::printable(name.substr(0, longest)),
                        "', but must be up to 100 letters, digits, '.', '-' and '_', with no '.' "
                        "first, and not suite.json");
}

/// One of the user's operands, in the place of one of `shape` and `format`.
Result<Cells> read_operand(std::string_view role, ConstView view, const std::optional<Shape>& shape,
                           Format format) {
  if (!shape) {
    if (view.absent()) return Cells();
    return Error::invalid({role}, " is given, but the layer has none");
  }
  const Index size = element_count(*shape);
  if (view.size() != size) {
    return Error::invalid({role}, " has ", view.size(), " elements, but its shape is ", *shape);
  }
  if (size == 0) return Cells();
  if (view.dtype() != format.dtype) {
    return Error::invalid({role}, " is ", name(view.dtype()), ", but must be ", name(format.dtype));
  }
  if (view.data() == nullptr || !detail::ViewAccess::dense(view)) {
    return Error::invalid({role}, " is null or strided, but must be dense");
  }
  Cells cells = internal::cells_of(view, *shape, format.layout);
  const auto is_huge = [](double value) { return std::fabs(value) >= 0x1p53; };
  if (format.dtype == DType::int64 && std::any_of(cells.begin(), cells.end(), is_huge)) {
    return Error::unsupported({role}, " holds an integer of 2^53 or more, which is not graded");
  }
  return cells;
}

}  // namespace

Result<Case> internal::own_case(const Recipe& recipe, const Target& claim) {
  Recipe named = recipe;
  if (named.name.empty()) named.name = name_in("own", recipe) + "." + shape_text(recipe.input);
  POOLPROOF_TRY(check_name(named.name));
  Result<Case> made = case_of(named, claim);
  POOLPROOF_TRY(made);
  // Grading holds about six copies as doubles.
  const auto copies = static_cast<int>(48 / element_size(recipe.format.dtype));
  POOLPROOF_TRY(support::check_affordable(made->plan(), copies));
  return made;
}

Result<Target> internal::common_claim(const std::vector<Case>& all) {
  if (all.empty()) return Error::invalid({"cases"}, " is empty");
  const Target& claim = all.front().claim();
  for (const Case& c : all) {
    if (c.claim().with_opset(claim.opset()) == claim) continue;
    return Error::invalid({"cases"}, " claim both ", target_text(claim), " and ",
                          target_text(c.claim()), ", but one run has one claim");
  }
  return claim;
}

int internal::common_version(const std::vector<Case>& all) {
  const int version = Access::data(all.front()).suite_version;
  const auto has_it = [&](const Case& c) { return Access::data(c).suite_version == version; };
  return std::all_of(all.begin(), all.end(), has_it) ? version : own_cases;
}

Result<Case> make_case(const Layer& layer, const Shape& input, const CaseOptions& options) {
  const auto made = internal::own_recipe(layer, input, options);
  POOLPROOF_TRY(made);
  return own_case(made->first, made->second);
}

Result<Case> with_operands(const Case& test_case, const CaseOperands& operands) {
  internal::CaseData data = Access::data(test_case);
  internal::Recipe& r = data.recipe;
  r.bias = r.is_conv() && !operands.bias.absent();
  const auto when = [](bool has, const Shape& shape) {
    return has ? std::optional(shape) : std::nullopt;
  };
  const Format dense{r.format.dtype};
  Result<Cells> read[] = {
      read_operand("input", operands.input, r.input, r.format),
      read_operand("weight", operands.weight, when(r.is_conv(), weight_shape(r)), dense),
      read_operand("bias", operands.bias, when(r.bias, r.output_channels), dense),
      read_operand("indices", operands.indices, when(r.is_unpool(), r.input),
                   {DType::int64, r.format.layout})};
  for (const Result<Cells>& cells : read) POOLPROOF_TRY(cells);
  for (const double index : *read[3]) {
    if (data.plan.has_values() &&
        (index < 0 || index >= static_cast<double>(data.plan.index_limit()))) {
      return Error::invalid({"indices"}, " holds ", static_cast<Index>(index),
                            ", but must be from 0 to ", data.plan.index_limit() - 1);
    }
  }
  data.suite_version = internal::own_cases;
  data.store = std::make_shared<internal::Store>();
  data.store->is_given = true;
  data.store->operands = {*std::move(read[0]), *std::move(read[1]), *std::move(read[2]),
                          *std::move(read[3])};
  return Access::make_case(std::move(data));
}

}  // namespace poolproof::conformance
