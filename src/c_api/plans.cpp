// Plans, and the kernels that run them.
#include <cstdint>

#include <poolproof/cpu.hpp>
#include <poolproof/rules.hpp>

#include "c_api/handles.hpp"

using namespace poolproof;
using namespace poolproof::c_api;

namespace {

/// The kernels check the number of elements.
template <class Void>
BasicView<Void> view_of(Void* data, std::size_t bytes, DType dtype, std::string_view argument) {
  const auto each = static_cast<std::size_t>(element_size(dtype));
  if (data == nullptr && bytes > 0) fail(argument, " is null");
  if (bytes % each != 0 || bytes > INT64_MAX)
    fail(argument, " has a size that is not a whole number of ", name(dtype), " elements");
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): only its address tells.
  if (reinterpret_cast<std::uintptr_t>(data) % each != 0)
    fail(argument, " is not aligned for ", name(dtype));
  return {data, static_cast<Index>(bytes / each), dtype};
}

}  // namespace

poolproof_error* poolproof_plan_create(const poolproof_layer* layer, const poolproof_dims* input,
                                       const poolproof_target* target, int32_t dtype,
                                       int32_t layout, poolproof_plan** plan) {
  return guarded([&] {
    poolproof_plan*& result = required(plan, "plan");
    const Layer& given = required(layer, "layer").layer;
    if (layout != POOLPROOF_CONTIGUOUS && layout != POOLPROOF_CHANNELS_LAST)
      fail("layout", " is ", layout, ", which is neither of the two");
    const Format format = {read_dtype(dtype), static_cast<Layout>(layout)};
    const Target on = target != nullptr ? target->target : own_target(given);
    result =
        new poolproof_plan{poolproof::plan(given, read_dims(input, "input"), on, format).value()};
  });
}

poolproof_error* poolproof_plan_output_shape(const poolproof_plan* plan, poolproof_dims* shape) {
  return guarded([&] {
    required(plan, "plan").plan.check_has_shape().value();
    required(shape, "shape") = to_c(plan->plan.output_shape());
  });
}

poolproof_error* poolproof_plan_window(const poolproof_plan* plan, int32_t axis, int64_t output,
                                       poolproof_window* window) {
  return guarded([&] {
    const std::optional<Window> found = required(plan, "plan").plan.window(axis, output);
    if (!found) fail("output", " ", output, " of axis ", axis, " has no window in this plan");
    required(window, "window") = {found->first, found->count, found->step, found->padded_count};
  });
}

poolproof_error* poolproof_plan_divisor(const poolproof_plan* plan, const poolproof_dims* position,
                                        int64_t* divisor) {
  return guarded([&] {
    const Dims at = read_dims(position, "position");
    const std::optional<Index> found = required(plan, "plan").plan.divisor(at);
    if (!found) fail("position", " is ", at, ", which has no divisor in this plan");
    required(divisor, "divisor") = *found;
  });
}

const char* poolproof_plan_doubt(const poolproof_plan* plan) {
  return plan != nullptr ? c_name(plan->plan.doubt()) : "";
}

const char* poolproof_plan_evidence(const poolproof_plan* plan) {
  return plan != nullptr ? c_name(plan->plan.evidence()) : "";
}

void poolproof_plan_free(poolproof_plan* plan) { delete plan; }

poolproof_error* poolproof_pool(const poolproof_plan* plan, const void* input, size_t input_size,
                                void* output, size_t output_size, int64_t* indices,
                                size_t indices_size, int32_t threads) {
  return guarded([&] {
    const DType dtype = required(plan, "plan").plan.format().dtype;
    cpu::pool(plan->plan, view_of(input, input_size, dtype, "input"),
              view_of(output, output_size, dtype, "output"),
              view_of<void>(indices, indices_size, DType::int64, "indices"), {threads})
        .value();
  });
}

poolproof_error* poolproof_unpool(const poolproof_plan* plan, const void* input, size_t input_size,
                                  const int64_t* indices, size_t indices_size, void* output,
                                  size_t output_size, int32_t threads) {
  return guarded([&] {
    const DType dtype = required(plan, "plan").plan.format().dtype;
    cpu::unpool(plan->plan, view_of(input, input_size, dtype, "input"),
                view_of<const void>(indices, indices_size, DType::int64, "indices"),
                view_of(output, output_size, dtype, "output"), {threads})
        .value();
  });
}

poolproof_error* poolproof_conv_transpose(const poolproof_plan* plan, const void* input,
                                          size_t input_size, const void* weight, size_t weight_size,
                                          const void* bias, size_t bias_size, void* output,
                                          size_t output_size, int32_t threads) {
  return guarded([&] {
    const DType dtype = required(plan, "plan").plan.format().dtype;
    cpu::conv_transpose(plan->plan, view_of(input, input_size, dtype, "input"),
                        view_of(weight, weight_size, dtype, "weight"),
                        view_of(bias, bias_size, dtype, "bias"),
                        view_of(output, output_size, dtype, "output"), {threads})
        .value();
  });
}
