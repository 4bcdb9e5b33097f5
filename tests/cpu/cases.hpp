// Plans to test the kernels on, made by the real conventions.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include <poolproof/plan.hpp>

namespace poolproof::testing {

/// The same numbers from the same seed with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }

  /// From `low` to `high`, both included.
  Index between(Index low, Index high) {
    return low + static_cast<Index>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(Index n) { return between(1, n) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<Index>(choices.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

struct Case {
  Plan plan;
  std::string description;
};

/// Throws if the target refuses the layer.
Case named_case(std::string_view layer, const Shape& input, Format format = {},
                const Target& target = {});

/// Any pooling plan with values whose input is `width` wide.
Case random_pooling(Random& random, Index width);

/// A quantised average of either type.
Case random_quantized_pooling(Random& random, Index width);

/// The same for the 2-D windows that networks use most, which have loops of their own.
Case random_common_pooling(Random& random, Index width);

/// Any ConvTranspose plan with values whose input is `width` wide.
Case random_conv_transpose(Random& random, Index width);

}  // namespace poolproof::testing
