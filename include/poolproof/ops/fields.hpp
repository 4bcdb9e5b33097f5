// How an operator describes itself. Its table of fields drives parsing, printing, JSON, the
// bindings and construction from an attribute map.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include <poolproof/operation.hpp>
#include <poolproof/ops/padding.hpp>
#include <poolproof/target.hpp>

namespace poolproof {
namespace torch {

/// In an adaptive `output_size`, Python's `None`: keep the input's size on this axis.
inline constexpr Index none = INT64_MIN;

}  // namespace torch

namespace detail {

/// One member of an operator's attributes.
struct Field {
  enum Trait : std::uint32_t {
    required = 1U << 0U,
    /// Left empty, it is the kernel's size.
    kernel_by_default = 1U << 1U,
    /// Left empty, it is printed as a 1 for each axis; as a 0; or as a 0 for each end of each axis
    /// unless the node has an auto_pad.
    printed_as_ones = 1U << 2U,
    printed_as_zeros = 1U << 3U,
    printed_as_no_pads = 1U << 4U,
    /// Its entries may be `torch::none`.
    takes_none = 1U << 5U,
    /// The 1-D function lacks it.
    from_2d = 1U << 6U,
    /// It cannot be given by position.
    keyword_only = 1U << 7U,
    /// It is the shape of the weight.
    weight = 1U << 8U,
    /// It says whether the layer gives the positions of its maxima.
    second_output = 1U << 9U,
    /// It asks for the output's sizes, of which the spatial ones come last.
    requested_size = 1U << 10U,
    /// The node takes it as its last input, and not as an attribute.
    last_input = 1U << 11U,
    /// It is a scale or a zero point, which nodes take as inputs.
    operand = 1U << 12U,
  };

  std::string_view name;
  std::variant<Dims*, Index*, bool*, double*, std::optional<Index>*, onnx::AutoPad*,
               torch::Padding*>
      member;
  std::uint32_t traits = 0;

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// What decides where an operator's windows lie.
enum class Placement : std::uint8_t {
  sliding,      ///< A kernel and a stride.
  adaptive,     ///< The sizes of the input and the output.
  whole_plane,  ///< There is one window.
};

/// How a model spells a quantised layer.
enum class QuantizedForm : std::uint8_t {
  none,
  qdq,      ///< The float node between DequantizeLinear and QuantizeLinear.
  qlinear,  ///< One node.
};

struct OperatorInfo {
  Dialect dialect;
  Operation operation;
  Placement placement;
  std::string_view name;      ///< PyTorch's names take 1d, 2d or 3d after this.
  std::string_view module{};  ///< In `torch.nn`.
  /// The module's positional parameters, between spaces, where they are not the function's.
  std::string_view module_parameters{};
  QuantizedForm quantized = QuantizedForm::none;
};

/// Each type of attributes has a specialisation with an `OperatorInfo info` and a function
/// `fields`, which lists the members in the order in which the framework takes them.
template <class Attributes>
struct Operator;

}  // namespace detail
}  // namespace poolproof
