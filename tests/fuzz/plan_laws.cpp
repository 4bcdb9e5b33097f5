#include <cstdint>

#include <poolproof/reference.hpp>
#include <poolproof/tensor.hpp>
#include <poolproof/text.hpp>

#include "fuzz/laws.hpp"
#include "fuzz/require.hpp"

namespace poolproof::fuzz {
namespace {

/// Turns bytes into attributes that are mostly small and valid, and sometimes extreme.
class Chooser {
 public:
  explicit Chooser(std::string_view bytes) : bytes_(bytes), rank_(1 + below(3)) {}

  Layer layer() {
    switch (below(17)) {
      case 0:
        return {rank_, torch::AvgPool{list(1), list(1), list(0), flag(), flag(),
                                      below(4) == 0 ? std::optional(number(1)) : std::nullopt}};
      case 1:
        return {rank_, torch::MaxPool{list(1), list(1), list(0), list(1), flag(), flag()}};
      case 2:
        return {rank_, torch::AdaptiveAvgPool{list(1)}};
      case 3:
        return {rank_, torch::AdaptiveMaxPool{list(1), flag()}};
      case 4:
        return {rank_,
                torch::Conv{
                    tensor(), list(1),
                    flag() ? list(0) : torch::Padding(static_cast<torch::NamedPadding>(below(2))),
                    list(1), groups()}};
      case 5:
        return {rank_, torch::ConvTranspose{tensor(), list(1), list(0), list(0), groups(), list(1),
                                            rarely(list(1))}};
      case 6:
        return onnx::AveragePool{list(1),    list(1),  pads(),  rarely(list(1)),
                                 auto_pad(), below(2), below(2)};
      case 7:
        return onnx::MaxPool{list(1),    list(1),  pads(),   rarely(list(1)),
                             auto_pad(), below(2), below(2), flag()};
      case 8:
        return onnx::GlobalAveragePool{};
      case 9:
        return onnx::GlobalMaxPool{};
      case 10:
        return onnx::Conv{tensor(), {}, list(1), pads(), list(1), auto_pad(), groups()};
      case 12:
        return {rank_, torch::LpPool{static_cast<double>(number(1)) / (1 + below(2)), list(1),
                                     list(1), flag()}};
      case 13:
        return {rank_, torch::MaxUnpool{list(1), list(1), list(0), rarely(list(1))}};
      case 14:
        return onnx::LpPool{list(1),    list(1),  pads(),   rarely(list(1)),
                            auto_pad(), below(2), number(1)};
      case 15:
        return onnx::GlobalLpPool{number(1)};
      case 16:
        return onnx::MaxUnpool{list(1), list(1), pads(), rarely(tensor())};
      default:
        return onnx::ConvTranspose{tensor(),   {},       list(1),         pads(),         list(1),
                                   auto_pad(), groups(), rarely(list(0)), rarely(list(1))};
    }
  }

  /// An input or a weight. Two channels fit each other in either role.
  Shape tensor() {
    Shape shape = {below(8) == 0 ? number(1) : 2, below(8) == 0 ? 8 * below(5) : 2};
    for (const Index size : list(2)) shape.push_back(size);
    return shape;
  }

  Target target() {
    const auto framework = static_cast<Framework>(below(5));
    const Version version =
        framework == Framework::tensorrt ? Version{4 + below(8)} : Version{1, 17 + below(18)};
    return Target(framework, version).with_opset(flag() ? 19 : below(32)).with_optimize(flag());
  }

  Format format() {
    return {flag() ? DType::float32 : static_cast<DType>(below(7)), static_cast<Layout>(below(2))};
  }

 private:
  int below(int count) {
    if (bytes_.empty()) return 0;
    const int byte = static_cast<unsigned char>(bytes_[0]);
    bytes_.remove_prefix(1);
    return byte % count;
  }

  bool flag() { return below(2) == 1; }
  Index groups() { return below(8) == 7 ? number(1) : 1; }
  Dims rarely(const Dims& values) { return below(4) == 3 ? values : Dims{}; }
  onnx::AutoPad auto_pad() { return static_cast<onnx::AutoPad>(flag() ? below(4) : 0); }

  Index number(Index least) {
    const int kind = below(64);
    if (kind < 56) return least + Index{kind % 2} * (kind / 2 % 4);
    if (kind < 59) return below(256) - 8;
    if (kind < 62) return (Index{1} << below(63)) + below(3) - 1;
    return kind == 62 ? INT64_MAX - below(2) : INT64_MIN + below(2);
  }

  Dims list(Index least, int per_axis = 1) {
    const int length = below(64) == 63 ? below(9) : rank_ * per_axis;
    Dims values;
    for (int i = 0; i < length; ++i) values.push_back(number(least));
    return values;
  }

  Dims pads() { return flag() ? list(0, 2) : Dims{}; }

  std::string_view bytes_;
  int rank_;
};

void check_windows(const Plan& plan) {
  const Shape input = plan.input_shape();
  const Shape output = plan.output_shape();
  const int leading = input.size() - plan.spatial_rank();
  Dims last;
  for (int axis = 0; axis < plan.spatial_rank(); ++axis) {
    const Index count = output[leading + axis];
    require(count >= 0, "no output size is negative");
    last.push_back(count - 1);
    for (const Index i : {Index{0}, count / 2, count - 1}) {
      const Window window = plan.window(axis, i).value_or(Window{});
      require(window.count == 0 ||
                  (window.first >= 0 &&
                   window.first + (window.count - 1) * window.step < input[leading + axis]),
              "a window lies within the input");
    }
  }
  require(!plan.divisor(last) || element_count(output) >= 0, "an output's size can be held");
}

/// The sanitizers watch the kernel stay within buffers of exactly the plan's sizes.
void run_if_small(const Plan& plan) {
  for (const Shape& shape : {plan.input_shape(), plan.output_shape(), plan.weight_shape()}) {
    for (const Index size : shape) {
      if (size > 300 || element_count(shape) > 300) return;
    }
  }
  const Tensor input = *Tensor::zeros(plan.input_shape(), plan.format());
  Tensor output = *Tensor::zeros(plan.output_shape(), plan.format());
  Status status;
  if (plan.operation() == Operation::conv_transpose) {
    const Tensor weight = *Tensor::zeros(plan.weight_shape(), {plan.format().dtype});
    status = reference::conv_transpose(plan, input, weight, {}, output);
  } else if (plan.operation() == Operation::max_unpool) {
    if (plan.index_limit() == 0) return;
    const Tensor indices = *Tensor::zeros(plan.input_shape(), {DType::int64});
    status = reference::unpool(plan, input, indices, output);
  } else {
    Tensor indices =
        plan.has_indices() ? *Tensor::zeros(plan.output_shape(), {DType::int64}) : Tensor();
    status = reference::pool(plan, input, output, indices);
  }
  require(status.ok() == plan.has_values(), "a plan runs if it says that it has values");
}

}  // namespace

bool check_plan(std::string_view bytes) {
  Chooser choose(bytes);
  const Layer layer = choose.layer();
  const Shape input = choose.tensor();
  const Format format = choose.format();
  const Target expected = choose.target();
  const Result<Comparison> found = compare(layer, input, expected, choose.target(), format);
  if (!accepted(found)) return false;
  const Plan& planned = found->expected();
  require(planned.input_shape() == input, "a plan is for the input that was given");
  require(accepted(found->actual()) == (found->verdict() != Verdict::refused),
          "only a refusal has no plan");
  require(!explain(*found).empty(), "every comparison has a sentence");
  const Verdict with_itself = compare(planned, planned)->verdict();
  require(!is_finding(with_itself) || with_itself == Verdict::unknown, "a plan agrees with itself");
  if (planned.promise() == Promise::shape) return true;
  check_windows(planned);
  run_if_small(planned);
  return true;
}

}  // namespace poolproof::fuzz
