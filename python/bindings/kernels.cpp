// The kernels.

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

/// PyTorch's average to size 1 is `mean`, which goes through memory in order. So it treats an image
/// whose channels are adjacent as channels-last, whatever strides a batch of one has or lacks.
bool is_mean_over_adjacent_channels(const Plan& plan, nb::handle input) {
  return is_pooling(plan.operation()) && plan.format().layout == Layout::contiguous &&
         detail::PlanAccess::pool(plan).order == detail::Order::cascade_lanes &&
         has_adjacent_channels(input, "input", plan.spatial_rank());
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
  // Without values, the kernel says why before it looks at a buffer.
  const Array y = planned.has_values() ? Array::empty(planned.output_shape(), x.format()) : Array();
  if (is_mean_over_adjacent_channels(planned, input)) {
    const bool has_batch = x.shape().size() == planned.spatial_rank() + 2;
    x = Array::read(has_batch ? x.object() : x.object()[nb::none()], "input",
                    Layout::channels_last);
    planned = plan(layer, x.shape(), target, x.format()).value();
  }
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
  return nb::borrow<Outputs>(planned.has_indices() ? nb::make_tuple(y.object(), indices.object())
                                                   : nb::make_tuple(y.object()));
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
  module.def("instruction_set", cpu::instruction_set);
}

}  // namespace poolproof::python
