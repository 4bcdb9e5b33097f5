// A case in neutral terms, which the catalogues build and the shrinker edits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>

namespace poolproof::conformance::internal {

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
  huge,   ///< Sums overflow.
  peaks,  ///< Random, with a few cells in each window that stand out, so that no tap can be lost.
};

/// As a layers file spells them, in the order above.
inline constexpr std::string_view data_names[] = {
    "counting", "mixed_signs", "random",         "small",     "negative", "ties", "zeros",
    "nan",      "infinities",  "minus_infinity", "subnormal", "huge",     "peaks"};

/// Lists have one value per spatial axis.
struct Recipe {
  std::string name{};
  Dialect dialect = Dialect::torch;
  Operation operation = Operation::average_pool;
  Shape input{};
  Format format{};
  Data data = Data::counting;
  std::string seed{};  ///< What the data follows from. Empty means the name.

  Dims kernel{};  ///< Empty for adaptive and global pooling.
  Dims strides{};
  Dims begins{};
  Dims ends{};
  Dims dilations{};
  onnx::AutoPad auto_pad = onnx::AutoPad::notset;
  Dims output_size{};  ///< Of adaptive pooling, or what ConvTranspose or unpooling is asked for.

  int ceil_mode = 0;  ///< A node's may be any integer.
  bool count_include_pad = false;
  std::optional<Index> divisor_override{};
  bool indices = false;
  bool column_major = false;
  double norm = 2;
  std::optional<onnx::Quantization> quantization{};
  bool qdq = false;  ///< A quantised average is three nodes, not one.

  Index output_channels = 1;
  Index groups = 1;
  Dims output_padding{};
  bool bias = false;

  [[nodiscard]] int rank() const { return input.size() - 2; }
  [[nodiscard]] bool is_pool() const { return is_pooling(operation); }
  [[nodiscard]] bool is_adaptive() const { return kernel.empty(); }
  [[nodiscard]] bool is_conv() const { return is_convolution(operation); }
  [[nodiscard]] bool is_unpool() const { return operation == Operation::max_unpool; }

  /// The cells from the first tap to the last, along a spatial axis.
  [[nodiscard]] Index extent(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

  friend bool operator==(const Recipe&, const Recipe&) = default;
};

/// Whether the recipe's dialect has a layer with all of its attributes.
[[nodiscard]] bool has_words_for(const Recipe& recipe);

/// The layer in its framework's attributes. Requires `has_words_for`.
[[nodiscard]] Layer layer_of(const Recipe& recipe);

/// The way back. `plan` is the layer's, on an input with a batch axis.
[[nodiscard]] Recipe recipe_of(const Layer& layer, const Plan& plan);

/// "avg_pool2d" or "AveragePool".
[[nodiscard]] std::string function_name(const Recipe& recipe);

/// A case's name without its number: "AveragePool2d.GROUP.float32.channels_last".
[[nodiscard]] std::string name_in(std::string_view group, const Recipe& recipe);

/// Empty unless it is a convolution.
[[nodiscard]] Shape weight_shape(const Recipe& recipe);

}  // namespace poolproof::conformance::internal
