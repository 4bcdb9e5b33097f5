// What a back end has, in its user's words. `<poolproof/description.hpp>` makes a target of it.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/parameters.hpp>

namespace poolproof {

/// What becomes of a last window, under `Rounding::ceil`, that starts beyond the input.
enum class LastWindow : std::uint8_t {
  dropped,  ///< As in PyTorch.
  kept,
  dropped_if_padded,  ///< As in Caffe: kept only in a layer without any padding.
};

/// The padding that a back end's pools and convolutions take.
enum class Pads : std::uint8_t {
  explicit_pads,  ///< Any at each end.
  even,           ///< The same at both ends.
  same_valid,     ///< TensorFlow's two modes only.
};

/// The members are the keys of a description file. Later releases add to the end.
struct Description {
  std::string name = "back-end";  ///< Letters, digits, '-', '_' and '.'.
  /// The ONNX operators that the converter can lower: its layers, and those that rewrites may use.
  std::vector<std::string> operators{};
  std::vector<int> ranks = {1, 2, 3};  ///< The numbers of spatial axes.
  /// For pools. A layer gets the one that it asks for, or else the other.
  std::vector<Rounding> rounding = {Rounding::floor};
  LastWindow last_window = LastWindow::dropped;
  Pads pads = Pads::explicit_pads;
  /// For averages. A layer gets the nearest to the one that it asks for.
  std::vector<Counted> divisors = {Counted::input};
  std::vector<std::string> dilations{};  ///< The operators that take dilations.
  std::vector<std::string> groups{};     ///< The convolutions that take groups.
  bool output_padding = false;           ///< Whether ConvTranspose takes one, below its stride.
  Index min_window = 1;                  ///< The fewest cells in a pool's kernel.
  /// Whether Pad takes any constant and any axis. Otherwise it takes zeros, on the last two axes.
  bool pad_any_value = true;
  bool short_outputs = true;  ///< Whether ConvTranspose can give fewer cells than its stride.

  friend bool operator==(const Description&, const Description&) = default;
};

/// @name The spellings in JSON
/// @{
[[nodiscard]] constexpr std::string_view name(LastWindow last) {
  if (last == LastWindow::dropped_if_padded) return "dropped_if_padded";
  return last == LastWindow::dropped ? "dropped" : "kept";
}
[[nodiscard]] constexpr std::string_view name(Pads pads) {
  return pads == Pads::even ? "even" : pads == Pads::same_valid ? "same_valid" : "explicit";
}
/// @}

}  // namespace poolproof

#endif
