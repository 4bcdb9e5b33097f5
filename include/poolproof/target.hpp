// Whose rules to follow.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <compare>
#include <cstdint>
#include <string_view>

namespace poolproof {

/// The words in which a layer is written, and which a runtime reads.
enum class Dialect : std::uint8_t {
  torch,  ///< The arguments of `torch.nn.functional`.
  onnx,   ///< The attributes of ONNX nodes.
};

/// Who implements a layer: a row of the registry. `<poolproof/targets.hpp>` lists and describes
/// them.
enum class Framework : std::uint8_t {
  torch,           ///< PyTorch on the CPU.
  onnx,            ///< The text of the ONNX specification.
  onnx_inference,  ///< The onnx package's shape inference. Sizes only.
  onnxruntime,     ///< ONNX Runtime's CPU provider on x86-64.
  tensorrt,        ///< TensorRT's documented formulas and its ONNX parser. Sizes only; never run.
  openvino,        ///< OpenVINO's CPU device, at float32 precision.
  opencv,          ///< OpenCV's DNN module, with its default engine.
  mnn,             ///< MNN's converter and CPU back end.
  ncnn,            ///< ncnn on the CPU, behind the converter pnnx.
  tract,           ///< tract.
  tvm,             ///< TVM's Relax front end, compiled for the CPU.
  tensorrt_rtx,    ///< TensorRT-RTX's parser and builder. Sizes only.
  /// No row: a back end from `<poolproof/description.hpp>`, which alone makes such targets.
  described = 255,
};

namespace detail {
struct Runtime;
struct TargetAccess;
}  // namespace detail

/// A release number. Parts left out stand for the newest known: `{8}` is the last 8.x.
struct Version {
  /// The value of a part that was left out.
  static constexpr int any = -1;

  int major = any;
  int minor = any;
  int patch = any;

  friend constexpr bool operator==(Version, Version) = default;

  /// Oldest first. A part that was left out comes after every number.
  friend constexpr std::strong_ordering operator<=>(Version a, Version b) {
    const auto order = [](int x, int y) {
      return static_cast<unsigned>(x) <=> static_cast<unsigned>(y);
    };
    if (a.major != b.major) return order(a.major, b.major);
    return a.minor != b.minor ? order(a.minor, b.minor) : order(a.patch, b.patch);
  }
};

/// The opset that a target has unless it is given another.
inline constexpr int default_opset = 18;

/// The newest opset whose text poolproof has been checked against. Later ones are `assumed`.
inline constexpr int newest_opset = 29;

/// The `producer_name` that PyTorch's exporters write.
inline constexpr std::string_view torch_producer = "pytorch";

/// A framework at one version, with its optimiser setting and what it reads of the model around a
/// node, such as the opset.
class Target {
 public:
  /// PyTorch.
  constexpr Target() = default;
  constexpr explicit Target(Framework framework, Version version = {})
      : framework_(framework), version_(version) {}

  [[nodiscard]] static constexpr Target torch() { return Target(Framework::torch); }
  [[nodiscard]] static constexpr Target onnx() { return Target(Framework::onnx); }
  [[nodiscard]] static constexpr Target onnx_inference(Version version = {}) {
    return Target(Framework::onnx_inference, version);
  }
  [[nodiscard]] static constexpr Target onnxruntime(Version version = {}) {
    return Target(Framework::onnxruntime, version);
  }
  [[nodiscard]] static constexpr Target tensorrt(Version version = {}) {
    return Target(Framework::tensorrt, version);
  }
  [[nodiscard]] static constexpr Target openvino(Version version = {}) {
    return Target(Framework::openvino, version);
  }
  [[nodiscard]] static constexpr Target opencv(Version version = {}) {
    return Target(Framework::opencv, version);
  }
  [[nodiscard]] static constexpr Target mnn(Version version = {}) {
    return Target(Framework::mnn, version);
  }
  [[nodiscard]] static constexpr Target ncnn(Version version = {}) {
    return Target(Framework::ncnn, version);
  }
  [[nodiscard]] static constexpr Target tract(Version version = {}) {
    return Target(Framework::tract, version);
  }
  [[nodiscard]] static constexpr Target tvm(Version version = {}) {
    return Target(Framework::tvm, version);
  }
  [[nodiscard]] static constexpr Target tensorrt_rtx(Version version = {}) {
    return Target(Framework::tensorrt_rtx, version);
  }

  /// The same target for a model of another opset.
  [[nodiscard]] constexpr Target with_opset(int opset) const {
    Target copy = *this;
    copy.opset_ = opset;
    return copy;
  }

  /// The same target with its graph optimiser fully on (the default) or off.
  [[nodiscard]] constexpr Target with_optimize(bool optimize) const {
    Target copy = *this;
    copy.optimize_ = optimize;
    return copy;
  }

  /// The same target for a node that its optimiser has already moved to the kernels for blocks of
  /// channels, as in a model that it has saved.
  [[nodiscard]] constexpr Target with_blocked_channels(bool blocked) const {
    Target copy = *this;
    copy.blocked_channels_ = blocked;
    return copy;
  }

  /// The same target for a model with this `producer_name`. Unless it is given, a PyTorch layer is
  /// in a model of "pytorch", and an ONNX node in one without a name.
  [[nodiscard]] constexpr Target with_producer(std::string_view producer) const {
    Target copy = *this;
    copy.has_producer_ = true;
    copy.from_torch_ = producer == torch_producer;
    return copy;
  }

  /// The same target for an AveragePool whose count_include_pad is left out, and not written as 0.
  [[nodiscard]] constexpr Target with_default_omitted(bool omitted) const {
    Target copy = *this;
    copy.default_omitted_ = omitted;
    return copy;
  }

  /// The same target for a convolution with or without a bias. By default it may have one.
  [[nodiscard]] constexpr Target with_bias(bool bias) const {
    Target copy = *this;
    copy.bias_ = bias;
    return copy;
  }

  /// The same target for a model that leaves the size of spatial `axis` open. The functions that
  /// take a range of shapes set it for each axis that varies.
  [[nodiscard]] constexpr Target with_dynamic_axis(int axis) const {
    Target copy = *this;
    if (axis >= 0 && axis < 3) copy.dynamic_[axis] = true;
    return copy;
  }

  /// Likewise for the batch, and for the channels.
  [[nodiscard]] constexpr Target with_dynamic_batch() const {
    Target copy = *this;
    copy.dynamic_batch_ = true;
    return copy;
  }
  [[nodiscard]] constexpr Target with_dynamic_channels() const {
    Target copy = *this;
    copy.dynamic_channels_ = true;
    return copy;
  }

  [[nodiscard]] constexpr Framework framework() const { return framework_; }
  [[nodiscard]] constexpr Version version() const { return version_; }
  [[nodiscard]] constexpr int opset() const { return opset_; }
  [[nodiscard]] constexpr bool optimize() const { return optimize_; }
  [[nodiscard]] constexpr bool blocked_channels() const { return blocked_channels_; }
  [[nodiscard]] constexpr bool has_producer() const { return has_producer_; }
  /// Whether the producer is `torch_producer`. No runtime tells other names apart.
  [[nodiscard]] constexpr bool is_from_torch() const { return from_torch_; }
  [[nodiscard]] constexpr bool default_omitted() const { return default_omitted_; }
  [[nodiscard]] constexpr bool bias() const { return bias_; }
  [[nodiscard]] constexpr bool is_dynamic(int axis) const {
    return axis >= 0 && axis < 3 && dynamic_[axis];
  }
  /// Whether any spatial axis is.
  [[nodiscard]] constexpr bool is_dynamic() const {
    return dynamic_[0] || dynamic_[1] || dynamic_[2];
  }
  [[nodiscard]] constexpr bool dynamic_batch() const { return dynamic_batch_; }
  [[nodiscard]] constexpr bool dynamic_channels() const { return dynamic_channels_; }

  [[nodiscard]] constexpr bool is_described() const { return described_ != nullptr; }

  /// Another runtime or release, for the same model and settings.
  [[nodiscard]] constexpr Target with_runtime(Framework framework, Version version = {}) const {
    Target copy = *this;
    copy.framework_ = framework;
    copy.version_ = version;
    if (framework != Framework::described) copy.described_ = nullptr;
    return copy;
  }

  /// The same with the runtime and release of `other`, which may be a described one.
  [[nodiscard]] constexpr Target with_runtime(const Target& other) const {
    Target copy = with_runtime(other.framework_, other.version_);
    copy.described_ = other.described_;
    return copy;
  }

  friend constexpr bool operator==(const Target&, const Target&) = default;

 private:
  friend struct detail::TargetAccess;

  const detail::Runtime* described_ = nullptr;
  Framework framework_ = Framework::torch;
  Version version_;
  int opset_ = default_opset;
  bool optimize_ = true;
  bool blocked_channels_ = false;
  bool has_producer_ = false;
  bool from_torch_ = false;
  bool default_omitted_ = false;
  bool bias_ = true;
  bool dynamic_[3] = {};
  bool dynamic_batch_ = false;
  bool dynamic_channels_ = false;
};

/// The spelling on the command line, such as "onnx-inference".
[[nodiscard]] constexpr std::string_view name(Framework framework) {
  switch (framework) {
    case Framework::torch:
      return "torch";
    case Framework::onnx:
      return "onnx";
    case Framework::onnx_inference:
      return "onnx-inference";
    case Framework::onnxruntime:
      return "onnxruntime";
    case Framework::tensorrt:
      return "tensorrt";
    case Framework::openvino:
      return "openvino";
    case Framework::opencv:
      return "opencv";
    case Framework::mnn:
      return "mnn";
    case Framework::ncnn:
      return "ncnn";
    case Framework::tract:
      return "tract";
    case Framework::tvm:
      return "tvm";
    case Framework::tensorrt_rtx:
      return "tensorrt-rtx";
    case Framework::described:
      return "described";
  }
  return {};
}

/// The enumerator's spelling.
[[nodiscard]] constexpr std::string_view name(Dialect dialect) {
  switch (dialect) {
    case Dialect::torch:
      return "torch";
    case Dialect::onnx:
      return "onnx";
  }
  return {};
}

/// The target that defines a dialect: PyTorch, or the ONNX specification.
[[nodiscard]] constexpr Target defining_target(Dialect dialect, int opset = default_opset) {
  switch (dialect) {
    case Dialect::torch:
      return Target::torch().with_opset(opset);
    case Dialect::onnx:
      break;
  }
  return Target::onnx().with_opset(opset);
}

/// The runtime that ONNX models are taken to run on unless another is named, at its newest release.
[[nodiscard]] constexpr Target default_runtime() { return Target::onnxruntime(); }

/// The shape inference that exporters and runtimes rely on, at its newest release.
[[nodiscard]] constexpr Target default_inference() { return Target::onnx_inference(); }

namespace detail {

struct TargetAccess {
  static constexpr const Runtime* runtime(const Target& target) { return target.described_; }
  static constexpr Target make(const Runtime* described) {
    Target target(Framework::described);
    target.described_ = described;
    return target;
  }
};

/// Whether `version` is `release` or later, with a part left out counting as the newest.
constexpr bool at_least(Version version, Version release) {
  if (version.major != release.major) {
    return version.major == Version::any || version.major > release.major;
  }
  if (version.minor != release.minor) {
    return version.minor == Version::any || version.minor > release.minor;
  }
  return version.patch == Version::any || version.patch >= release.patch;
}

/// Whether `version` names `release`: every part that it gives is equal.
constexpr bool names(Version version, Version release) {
  const auto same = [](int given, int part) { return given == Version::any || given == part; };
  return same(version.major, release.major) && same(version.minor, release.minor) &&
         same(version.patch, release.patch);
}

}  // namespace detail
}  // namespace poolproof

#endif
