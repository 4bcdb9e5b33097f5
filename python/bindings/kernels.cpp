// The kernels.

#include <algorithm>
#include <optional>

#include <poolproof/attributes.hpp>
#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>
#include <poolproof/rules.hpp>

#include "array.hpp"
#include "common.hpp"

namespace poolproof::python {
namespace {

using Outputs = nb::typed<nb::tuple, nb::any, nb::ellipsis>;

/// Gives a ConvTranspose the weight's shape if it has none, and otherwise checks that they agree.
Layer with_weight(const Layer& layer, const Shape& weight) {
  if (!is_convolution(layer.operation()))
    raise(Error::invalid({"weight"}, " is given, but pooling has none"));
  if (const Shape own = weight_shape(layer); !own.empty() && own != weight) {
    raise(Error::invalid({"weight"}, " has shape ", weight, ", but the layer needs ", own));
  }
  return with_attributes(layer, {{"weight", weight}}).value();
}

Array read_input(const Layer& layer, nb::handle input, const Target& target) {
  // Only PyTorch has kernels, and bits, of their own for channels-last memory.
  if (layer.dialect() != Dialect::torch || runtime_info(target).dialect != Dialect::torch) {
    return Array::read(input, "input");
  }
  return Array::read_in_own_layout(input, "input", layer.spatial_rank() + 2);
}

Array read_optional(nb::handle object, std::string_view argument) {
  return object.is_none() ? Array() : Array::read(object, argument);
}

/// Two of PyTorch's kernels treat an image whose channels are adjacent as channels-last, though its
/// batch axis is missing or has another stride. The average to size 1 is `mean`, which goes through
/// memory in order. `max_pool3d` adds a batch axis to a dense volume, and then looks at it.
bool is_channels_last_after_all(const Layer& layer, const Plan& plan, nb::handle input) {
  if (!is_pooling(plan.operation()) || plan.format().layout != Layout::contiguous) return false;
  const Shape output = plan.output_shape();
  const bool is_mean = layer.is<torch::AdaptiveAvgPool>() &&
                       std::all_of(output.end() - plan.spatial_rank(), output.end(),
                                   [](Index size) { return size == 1; });
  const bool is_lone_volume =
      layer.is<torch::MaxPool>() && plan.spatial_rank() == 3 && plan.input_shape().size() == 4;
  return (is_mean || is_lone_volume) &&
         has_adjacent_channels(input, "input", plan.spatial_rank(), !is_mean);
}

/// `threads` is nothing for the reference kernels.
Outputs run_layer(const Layer& given, const Target& target, nb::handle input, nb::handle weight,
                  nb::handle bias, std::optional<int> threads) {
  Array x = read_input(given, input, target);
  const Array w = read_optional(weight, "weight");
  const Array b = read_optional(bias, "bias");
  const Layer layer = weight.is_none() ? given : with_weight(given, w.shape());
  const bool is_pool = is_pooling(layer.operation());
  if (!bias.is_none() && is_pool) {
    raise(Error::invalid({"bias"}, " is given, but pooling has none"));
  }
  if (!bias.is_none() && b.shape().size() != 1) {
    raise(Error::invalid({"bias"}, " has shape ", b.shape(), ", but must have one axis"));
  }

  Plan planned = plan(layer, x.shape(), target, x.format()).value();
  const int rank = x.shape().size();
  if (runtime_info(target).dialect == Dialect::torch &&
      is_channels_last_after_all(layer, planned, input)) {
    const bool has_batch = rank == planned.spatial_rank() + 2;
    const Array image = Array::read(has_batch ? x.object() : x.object()[nb::none()], "input",
                                    Layout::channels_last);
    if (const Result<Plan> other = plan(layer, image.shape(), target, image.format())) {
      x = image;
      planned = *other;
    }
  }
  // Without values, the kernel says why before it looks at a buffer.
  const Array y = planned.has_values() ? Array::empty(planned.output_shape(), x.format()) : Array();
  const Array indices = planned.has_values() && planned.has_indices()
                            ? Array::empty(y.shape(), {DType::int64, x.format().layout})
                            : Array();
  Status status;
  {
    const nb::gil_scoped_release unlocked;
    const View out = y.writable_view();
    if (is_pool) {
      status = threads ? cpu::pool(planned, x.view(), out, indices.writable_view(), {*threads})
                       : reference::pool(planned, x.view(), out, indices.writable_view());
    } else {
      status = threads ? cpu::conv_transpose(planned, x.view(), w.view(), b.view(), out, {*threads})
                       : reference::conv_transpose(planned, x.view(), w.view(), b.view(), out);
    }
  }
  status.value();
  const auto as_given = [&](const Array& array) -> nb::object {
    if (x.shape().size() == rank) return array.object();
    return array.object()[nb::int_(0)];
  };
  return nb::borrow<Outputs>(planned.has_indices() ? nb::make_tuple(as_given(y), as_given(indices))
                                                   : nb::make_tuple(as_given(y)));
}

/// The indices come in any layout, so both tensors are made contiguous.
nb::any run_unpool(const Layer& layer, const Target& target, nb::handle input, nb::handle indices) {
  const Array x = Array::read(input, "input");
  const Array positions = Array::read(indices, "indices");
  if (positions.shape() != x.shape()) {
    raise(Error::invalid({"indices"}, " has shape ", positions.shape(), ", but the input has ",
                         x.shape()));
  }
  const Plan planned = plan(layer, x.shape(), target, x.format()).value();
  planned.check_has_values().value();
  const Array y = Array::empty(planned.output_shape(), x.format());
  Status status;
  {
    const nb::gil_scoped_release unlocked;
    status = cpu::unpool(planned, x.view(), positions.view(), y.writable_view());
  }
  status.value();
  return nb::borrow<nb::any>(y.object());
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.def("run", run_layer, "layer"_a, "target"_a, "input"_a, "weight"_a.none(), "bias"_a.none(),
             "threads"_a.none());
  module.def("unpool", run_unpool, "layer"_a, "target"_a, "input"_a, "indices"_a);
  module.def(
      "as_numpy",
      [](nb::handle object, std::string_view argument) {
        return nb::borrow<nb::any>(as_numpy(object, argument));
      },
      "object"_a.none(), "argument"_a);
  module.def("instruction_set", cpu::instruction_set);
}

}  // namespace poolproof::python
