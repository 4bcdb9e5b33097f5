// The fixed list of cases. It depends on no convention's rules, so fixing a rule cannot change it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>

namespace poolproof::conformance::internal {

inline constexpr int newest_suite_version = 1;

/// What an input holds.
enum class Data : std::uint8_t {
  counting,     ///< 1, 2, 3, ... shuffled: sums are exact, and no two cells tie.
  mixed_signs,  ///< The same with random signs.
  random,       ///< Every bit of the type in use, so that the order of additions shows.
  small,        ///< Integers from -3 to 3 without 0, whose products add exactly in any type.
  negative,
  ties,
  zeros,  ///< -0 and +0.
  nan,
  infinities,
  minus_infinity,
  subnormal,
  huge,  ///< Sums overflow.
};

/// A case in neutral terms. Lists have one value per spatial axis.
struct Recipe {
  std::string name{};
  Dialect dialect = Dialect::torch;
  Operation operation = Operation::average_pool;
  Shape input{};
  Format format{};
  Data data = Data::counting;

  Dims kernel{};  ///< Empty for adaptive and global pooling.
  Dims strides{};
  Dims begins{};
  Dims ends{};
  Dims dilations{};
  onnx::AutoPad auto_pad = onnx::AutoPad::notset;
  Dims output_size{};  ///< Of adaptive pooling, or ConvTranspose's `output_shape`.

  int ceil_mode = 0;  ///< A node's may be any integer.
  bool count_include_pad = false;
  std::optional<Index> divisor_override{};
  bool indices = false;
  bool column_major = false;

  Index output_channels = 1;
  Index groups = 1;
  Dims output_padding{};
  bool bias = false;

  [[nodiscard]] int rank() const { return input.size() - 2; }
  [[nodiscard]] bool is_pool() const { return is_pooling(operation); }
  [[nodiscard]] bool is_adaptive() const { return kernel.empty(); }
};

/// Every case that `dialect` has words for.
[[nodiscard]] std::vector<Recipe> catalogue(Dialect dialect);

/// "avg_pool2d" or "AveragePool".
[[nodiscard]] std::string function_name(const Recipe& recipe);

/// The layer in its framework's attributes.
[[nodiscard]] Layer layer_of(const Recipe& recipe);

/// Empty for pooling.
[[nodiscard]] Shape weight_shape(const Recipe& recipe);

}  // namespace poolproof::conformance::internal
