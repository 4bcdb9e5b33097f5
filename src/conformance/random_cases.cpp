// Any number of cases, from a seed.
#include <algorithm>

#include <poolproof/conformance.hpp>

#include "conformance/families.hpp"
#include "conformance/internal.hpp"
#include "support/budget.hpp"

namespace poolproof::conformance {
namespace internal {
namespace {

constexpr Index most_cases = 1'000'000;
constexpr Index most_cells = 300'000;
constexpr double most_taps = 3e6;

/// Up to 2^bits + 1, evenly over the powers of two, and often next to one.
Index some_size(Random& random, Index bits) {
  const Index power = Index{1} << random.between(0, bits);
  if (random.one_in(3)) return std::max<Index>(power + random.between(-1, 1), 1);
  return random.between((power + 1) / 2, power);
}

void vary_axis(Recipe& r, int a, Random& random) {
  r.kernel[a] = some_size(random, 3);
  r.strides[a] = random.between(1, 4);
  r.dilations[a] = random.one_in(4) ? random.between(2, 3) : 1;
  r.begins[a] = r.ends[a] = random.between(0, r.kernel[a] / 2);
  if (random.one_in(4)) r.ends[a] = random.between(0, r.kernel[a] - 1);
  r.output_padding[a] = r.is_conv() ? random.between(0, r.strides[a] - 1) : 0;
}

void vary_attributes(Recipe& r, Random& random) {
  for (int a = 0; a < r.rank(); ++a) {
    if (!r.is_adaptive() && random.one_in(3)) vary_axis(r, a, random);
    if (r.is_adaptive() || r.is_pool()) r.input[a + 2] += random.between(0, 3);
  }
  if (r.is_adaptive()) return;
  if (random.one_in(10)) {
    r.auto_pad = random.one_in(2) ? onnx::AutoPad::same_upper : onnx::AutoPad::same_lower;
    r.begins = r.ends = Dims::repeat(r.rank(), 0);
  }
  if (r.operation == Operation::average_pool && r.rank() > 1 && random.one_in(12))
    r.divisor_override = random.between(1, 9);
  if (r.is_conv() && r.groups == 1 && random.one_in(3)) {
    r.groups = random.between(2, 4);
    r.input[1] *= r.groups;
    r.output_channels *= r.groups;
  }
}

Recipe some_recipe(const std::vector<Variant>& variants, Random& random) {
  Variant variant = variants[static_cast<std::size_t>(random.between(0, std::ssize(variants) - 1))];
  if (is_floating(variant.format.dtype) && random.one_in(2)) variant.format.dtype = DType::float32;
  const Index rank = random.one_in(2) ? 2 : random.between(1, 3);
  Shape shape = some_size(random, 4);
  shape.push_back(some_size(random, 9));
  for (Index a = 0; a < rank; ++a)
    shape.push_back(some_size(random, rank == 1 ? 13 : rank == 2 ? 8 : 5));
  Stencil stencil;
  stencil.kernel = some_size(random, random.one_in(4) ? 5 : 2);
  stencil.stride = random.one_in(4) ? stencil.kernel : random.between(1, 3);
  stencil.pad = random.one_in(2) ? stencil.kernel / 2 : 0;
  stencil.ceil_mode = random.one_in(3);
  Recipe r = sized(variant, stencil, shape, random);
  vary_attributes(r, random);
  constexpr Data special[] = {Data::nan, Data::infinities, Data::minus_infinity, Data::ties};
  const bool takes_special =
      is_floating(r.format.dtype) && !r.is_conv() && r.operation != Operation::lp_pool;
  if (takes_special && random.one_in(6)) r.data = special[random.between(0, 3)];
  return r;
}

bool is_worth_running(const Case& c) {
  const Index outputs = element_count(c.plan().output_shape());
  return outputs > 0 && outputs + element_count(c.plan().input_shape()) <= most_cells &&
         support::tap_count(c.plan()) <= most_taps;
}

}  // namespace
}  // namespace internal

Result<std::vector<Case>> random_cases(const Target& claim, Index count, std::uint64_t seed) {
  using namespace internal;
  if (count < 1 || count > most_cases) {
    return Error::invalid({"count"}, " of random cases is ", count, ", but must be from 1 to ",
                          most_cases);
  }
  constexpr int most_refusals = 10'000;
  const std::vector<Variant> variants = all_variants();
  Random random("random " + std::to_string(seed));
  std::vector<Case> found;
  for (int refusals = 0; std::ssize(found) < count;) {
    Recipe r = some_recipe(variants, random);
    r.dialect = info_of(claim).dialect;
    if (!has_words_for(r)) continue;
    r.name = name_in("random", r) + "." + std::to_string(found.size() + 1);
    r.seed = std::to_string(random.between(0, 999'999));
    Result<Case> made = case_of(r, claim);
    refusals = made ? 0 : refusals + 1;
    if (refusals == most_refusals) return made.error();
    if (made && is_worth_running(*made)) found.push_back(*std::move(made));
  }
  return found;
}

}  // namespace poolproof::conformance
