// What `<poolproof/rewrite.hpp>` takes and gives. A rewrite is plain data: standard ONNX nodes and
// constants, in terms of no ONNX library.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <poolproof/dims.hpp>
#include <poolproof/format.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/parameters.hpp>
#include <poolproof/target.hpp>
#include <poolproof/verdict.hpp>

namespace poolproof {

/// How closely a rewrite's values follow the expected ones, best first. There will be no others.
enum class Exactness : std::uint8_t {
  bit_identical,  ///< The same bits, the sign of zero and NaN payloads aside.
  rounding,       ///< Equal up to rounding, with NaN and infinity in the same places.
  finite_only,  ///< One of those for finite inputs; for a maximum, the same bits. NaN and infinity
                ///< may be lost.
};

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Exactness exactness) {
  switch (exactness) {
    case Exactness::bit_identical:
      return "bit_identical";
    case Exactness::rounding:
      return "rounding";
    case Exactness::finite_only:
      return "finite_only";
  }
  return {};
}

/// The label for people, such as "equal up to rounding".
[[nodiscard]] constexpr std::string_view describe(Exactness exactness) {
  switch (exactness) {
    case Exactness::bit_identical:
      return "bit-identical";
    case Exactness::rounding:
      return "equal up to rounding";
    case Exactness::finite_only:
      return "finite inputs only";
  }
  return {};
}

/// What to ask of `rewrite` besides a layer, a shape and a target.
struct RewriteOptions {
  /// Accept only equal bits.
  bool exact = false;
  /// The element type of the input.
  DType dtype = DType::float32;
  /// Whether a convolution has a bias, which becomes input "B". Pooling ignores it.
  bool bias = true;
  /// The spatial pads, all begins and then all ends, of a zero Pad in front of an average or a
  /// maximum. The shape is then that of the Pad's input, and the rewrite stands for both nodes.
  Dims zero_pad{};
  /// The input holds no NaN or infinity, so a cheaper `finite_only` rewrite will do.
  bool finite_inputs = false;
  /// Keep the plain node only if every target that is `RuntimeInfo::portable` gets it right too.
  bool portable = false;
  /// Whose meaning an ONNX node has: PyTorch's, as for a node that it exported, or the
  /// specification's. As in `compare`, the default is the layer's own framework at the target's
  /// opset.
  std::optional<Target> expected{};
  /// No input is below zero, so a maximum does not need the zeros of `zero_pad`.
  bool nonnegative_inputs = false;
  /// Prefer nodes without real constants, which suit a function that is called on other types too.
  bool any_float_type = false;
};

/// An attribute of type INT, INTS, FLOAT or STRING. There will be no other alternatives.
struct RewriteAttribute {
  std::string name;
  std::variant<Index, std::vector<Index>, float, std::string> value;
};

/// A node.
struct RewriteNode {
  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<RewriteAttribute> attributes;
  /// Empty for ONNX's own. Only the rewrite of a QLinear node has nodes of another, that node's.
  std::string domain{};
  /// For a pool or a convolution on a described back end, what to put in its descriptor.
  std::optional<Parameters> parameters{};
  /// It reads only the weight or the bias, for the converter to compute ahead. A described back end
  /// need not have its operator.
  bool is_folded = false;
};

/// An initializer. Its row-major values are in `integers` for an integer type, and otherwise in
/// `reals`.
struct RewriteConstant {
  std::string name;
  DType dtype = DType::int64;  ///< int64, float32, float64, or a zero point's int8 or uint8.
  Shape shape{};               ///< Empty for a scalar.
  std::vector<Index> integers{};
  std::vector<double> reals{};
};

/// The most nodes in one rewrite.
inline constexpr int max_rewrite_nodes = 256;

/// The most values in all the constants of one rewrite.
inline constexpr Index max_rewrite_constants = Index{1} << 18;

namespace detail::rewrites {
class Builder;
struct Fused;
}  // namespace detail::rewrites

/// Standard ONNX nodes that stand in for one layer. Tensor names are unique within the rewrite:
/// map `inputs()` and `outputs()` to your own, and give all others a prefix.
class Rewrite {
 public:
  /// False if a model that has the plain node can stay as it is. `nodes()` computes the layer
  /// either way: it is then that node, with what a zero Pad, a missing batch axis or PyTorch's
  /// numbering of indices adds around it.
  [[nodiscard]] bool needed() const { return name_ != "plain"; }

  /// The entry in the catalogue, such as "zero_border".
  [[nodiscard]] const std::string& name() const { return name_; }

  /// How it works, in one sentence. The wording may change between releases.
  [[nodiscard]] const std::string& description() const { return description_; }

  /// What holds on the target that it was made for.
  [[nodiscard]] Exactness exactness() const { return exactness_; }

  /// An estimate of the work, in passes over a tensor of the input's size.
  [[nodiscard]] double cost() const { return cost_; }

  /// The opset that the nodes are written for: the target's.
  [[nodiscard]] int opset() const { return opset_; }

  /// "X"; for a convolution also "W", and "B" if it has a bias; for unpooling also "I", the
  /// indices.
  [[nodiscard]] const std::vector<std::string>& inputs() const { return inputs_; }

  /// "Y", and "Indices" if the layer has them. They are numbered as the layer's framework does.
  [[nodiscard]] const std::vector<std::string>& outputs() const { return outputs_; }

  /// In an order in which they can run.
  [[nodiscard]] const std::vector<RewriteNode>& nodes() const { return nodes_; }

  /// The initializers that the nodes read.
  [[nodiscard]] const std::vector<RewriteConstant>& constants() const { return constants_; }

 private:
  friend class detail::rewrites::Builder;

  Rewrite() = default;

  std::string name_;
  std::string description_;
  Exactness exactness_ = Exactness::rounding;
  double cost_ = 0;
  int opset_ = 0;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<RewriteNode> nodes_;
  std::vector<RewriteConstant> constants_;
};

/// Whether a target folds a zero Pad into the pool behind it, and what that does to the answer.
class PadFusion {
 public:
  /// No fusion.
  PadFusion() = default;

  /// Whether the optimiser makes one node of the two.
  [[nodiscard]] bool fused() const { return fused_; }

  /// That node, which reads the Pad's input. Nothing unless `fused()`.
  [[nodiscard]] const std::optional<Layer>& node() const { return node_; }

  /// The fused node against the two apart. It is a finding only if `fused()`.
  [[nodiscard]] Verdict verdict() const { return verdict_; }

  /// For a finding, a shape of the Pad's input that shows it, with a batch axis.
  [[nodiscard]] const Shape& input() const { return input_; }

  /// What happens, in one sentence. The wording may change between releases.
  [[nodiscard]] std::string_view description() const { return description_; }

 private:
  friend struct detail::rewrites::Fused;

  bool fused_ = false;
  std::optional<Layer> node_;
  Verdict verdict_ = Verdict::identical;
  Shape input_;
  std::string_view description_ = "The Pad is not folded into the pool.";
};

}  // namespace poolproof

#endif
