// The kernels, and PyTorch's layers from their arguments.

#include <optional>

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
  return layer.visit([&]<class Attributes>(Attributes attributes) -> Layer {
    if constexpr (requires { attributes.weight; }) {
      if (!attributes.weight.empty() && attributes.weight != weight) {
        raise(detail::invalid({"weight"}, " has shape ", weight, ", but the layer needs ",
                              attributes.weight));
      }
      attributes.weight = weight;
    } else {
      raise(detail::invalid({"weight"}, " is given, but pooling has none"));
    }
    if constexpr (detail::TorchAttributes<Attributes>) {
      return {layer.spatial_rank(), attributes};
    } else {
      return attributes;
    }
  });
}

Array read_input(const Layer& layer, nb::handle input, const Target& target) {
  // Only PyTorch has kernels, and bits, of their own for channels-last memory.
  if (layer.framework() != Framework::torch || target.framework() != Framework::torch) {
    return Array::read(input, "input");
  }
  return Array::read_in_own_layout(input, "input", layer.spatial_rank() + 2);
}

Array read_optional(nb::handle object, std::string_view argument) {
  return object.is_none() ? Array() : Array::read(object, argument);
}

/// `threads` is nothing for the reference kernels.
Outputs run_layer(const Layer& given, const Target& target, nb::handle input, nb::handle weight,
                  nb::handle bias, std::optional<int> threads) {
  const Array x = read_input(given, input, target);
  const Array w = read_optional(weight, "weight");
  const Array b = read_optional(bias, "bias");
  const Layer layer = weight.is_none() ? given : with_weight(given, w.shape());
  const bool is_pool = layer.operation() <= Operation::max_pool;
  if (!bias.is_none() && is_pool) {
    raise(detail::invalid({"bias"}, " is given, but pooling has none"));
  }
  if (!bias.is_none() && b.shape().size() != 1) {
    raise(detail::invalid({"bias"}, " has shape ", b.shape(), ", but must have one axis"));
  }

  const Plan planned = plan(layer, x.shape(), target, x.format()).value();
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
  return nb::borrow<Outputs>(planned.has_indices() ? nb::make_tuple(y.object(), indices.object())
                                                   : nb::make_tuple(y.object()));
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.def("run", run_layer, "layer"_a, "target"_a, "input"_a, "weight"_a.none(), "bias"_a.none(),
             "threads"_a.none());
  module.def("instruction_set", cpu::instruction_set);

  module.def("avg_pool",
             [](int rank, const Dims& kernel_size, const Dims& stride, const Dims& padding,
                bool ceil_mode, bool count_include_pad, std::optional<Index> divisor_override) {
               return Layer(rank, torch::AvgPool{kernel_size, stride, padding, ceil_mode,
                                                 count_include_pad, divisor_override});
             });
  module.def("max_pool", [](int rank, const Dims& kernel_size, const Dims& stride,
                            const Dims& padding, const Dims& dilation, bool ceil_mode,
                            bool return_indices) {
    return Layer(rank,
                 torch::MaxPool{kernel_size, stride, padding, dilation, ceil_mode, return_indices});
  });
  module.def("adaptive_avg_pool", [](int rank, const Dims& output_size) {
    return Layer(rank, torch::AdaptiveAvgPool{output_size});
  });
  module.def("adaptive_max_pool", [](int rank, const Dims& output_size, bool return_indices) {
    return Layer(rank, torch::AdaptiveMaxPool{output_size, return_indices});
  });
  module.def("conv_transpose", [](int rank, const Dims& stride, const Dims& padding,
                                  const Dims& output_padding, Index groups, const Dims& dilation) {
    return Layer(rank, torch::ConvTranspose{{}, stride, padding, output_padding, groups, dilation});
  });
}

}  // namespace poolproof::python
