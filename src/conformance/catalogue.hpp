// The fixed lists of cases, and what builds them. They depend on no convention's rules, so fixing
// a rule cannot change them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/random.hpp"
#include "conformance/recipe.hpp"

namespace poolproof::conformance::internal {

inline constexpr int newest_suite_version = 2;

/// Every case of a suite version that `dialect` has words for.
[[nodiscard]] std::vector<Recipe> catalogue(Dialect dialect, int suite_version);

[[nodiscard]] std::vector<Recipe> first_suite(Dialect dialect);

/// Appends what version 2 adds.
void add_real_sizes(Dialect dialect, std::vector<Recipe>& recipes);
void add_later_operators(Dialect dialect, std::vector<Recipe>& recipes);

/// One spatial axis. The default is one that the layer leaves as it is.
struct Axis {
  Index input = 1;
  Index kernel = 1;
  Index stride = 1;
  Index begin = 0;
  Index end = 0;
  Index dilation = 1;
  Index output_padding = 0;
};

using Axes = std::vector<Axis>;

[[nodiscard]] Recipe sliding(Operation operation, const Axes& axes, bool ceil_mode = false);
[[nodiscard]] Recipe adaptive(Operation operation, const Dims& inputs, const Dims& outputs);

/// Scales and zero points for an 8-bit type, at which few averages saturate.
[[nodiscard]] onnx::Quantization some_scales(Random& random, DType dtype);

/// Collects and names the cases of one group. Both frameworks see the same random draws.
class Group {
 public:
  Group(std::string_view name, Dialect dialect, std::vector<Recipe>& recipes)
      : random(name), name_(name), dialect_(dialect), recipes_(recipes) {}

  void add(Recipe recipe);

  Random random;

 private:
  std::string_view name_;
  Dialect dialect_;
  std::vector<Recipe>& recipes_;
  std::map<std::string, int> counts_;
};

}  // namespace poolproof::conformance::internal
