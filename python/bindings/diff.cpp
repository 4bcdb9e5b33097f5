// How two arrays differ.

#include <poolproof/diff.hpp>

#include "array.hpp"
#include "common.hpp"

namespace poolproof::python {
namespace {

nb::object amount_of(const std::optional<CellDifference>& cell) {
  return nb::cast(cell ? cell->amount : 0.0);
}

/// The fields of `poolproof.Diff`.
nb::typed<nb::dict, nb::str, nb::any> diff_arrays(nb::handle expected, nb::handle actual,
                                                  double atol, double rtol, Index ulp) {
  const Array a = Array::read(expected, "expected");
  const Array b = Array::read(actual, "actual");
  if (a.shape() != b.shape()) {
    raise(Error::invalid({"actual"}, " has shape ", b.shape(), ", but expected has ", a.shape()));
  }
  const Diff found = [&] {
    const nb::gil_scoped_release unlocked;
    return diff(a.view(), b.view(), a.shape(), {atol, rtol, ulp}).value();
  }();
  nb::dict fields;
  fields["size"] = found.size();
  fields["differing"] = found.differing();
  fields["exceeding"] = found.exceeding();
  fields["nan_mismatches"] = found.nan_mismatches();
  fields["infinity_mismatches"] = found.infinity_mismatches();
  fields["max_absolute"] = amount_of(found.max_absolute());
  fields["max_relative"] = amount_of(found.max_relative());
  fields["max_ulp"] = nb::int_(amount_of(found.max_ulp()));
  fields["first"] = found.first() ? tuple_of(found.first()->position) : nb::none();
  fields["worst"] = found.max_absolute() ? tuple_of(found.max_absolute()->position) : nb::none();
  fields["border_only"] = found.border_only();
  return nb::borrow<nb::typed<nb::dict, nb::str, nb::any>>(fields);
}

}  // namespace

void bind_diff(nb::module_& module) {
  module.def("diff", diff_arrays, "expected"_a, "actual"_a, "atol"_a, "rtol"_a, "ulp"_a);
}

}  // namespace poolproof::python
