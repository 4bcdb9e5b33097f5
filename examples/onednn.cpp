// Puts oneDNN 2's pooling through the conformance suite, and then through the benchmark.
#include <iostream>

#include <dnnl.hpp>

#include <poolproof/bench.hpp>

using namespace poolproof;

namespace {

dnnl::memory wrap(const Shape& shape, Layout layout, ConstView data, const dnnl::engine& engine) {
  using enum dnnl::memory::format_tag;
  const dnnl::memory::format_tag tags[2][3] = {{ncw, nchw, ncdhw}, {nwc, nhwc, ndhwc}};
  const dnnl::memory::desc form({shape.begin(), shape.end()}, dnnl::memory::data_type::f32,
                                tags[layout == Layout::channels_last ? 1 : 0][shape.size() - 3]);
  return {form, engine, const_cast<void*>(data.data())};
}

/// Sets up one case, and returns the call that computes it. An empty one declines the case.
bench::Call onednn_pool(const bench::Case& c, const bench::Buffers& buffers) {
  const Plan& plan = c.plan();
  const bool is_max = plan.operation() == Operation::max_pool;
  if (!is_max && plan.operation() != Operation::average_pool) return {};
  if (c.format().dtype != DType::float32 || plan.is_adaptive() || plan.has_indices()) return {};
  if (plan.division() == Division::fixed || plan.has_empty_window()) return {};

  // oneDNN has no ceil_mode. It is told instead how far the last window reaches.
  dnnl::memory::dims kernel, stride, gaps, before, after;
  for (int axis = 0; axis < plan.spatial_rank(); ++axis) {
    kernel.push_back(plan.kernel()[axis]);
    stride.push_back(plan.stride()[axis]);
    gaps.push_back(plan.dilation()[axis] - 1);
    before.push_back(plan.margins(axis)->begin);
    after.push_back(plan.margins(axis)->end);
  }
  const bool counts_pads =
      plan.division() == Division::padded_cells && before != dnnl::memory::dims(before.size());
  const auto algorithm = is_max        ? dnnl::algorithm::pooling_max
                         : counts_pads ? dnnl::algorithm::pooling_avg_include_padding
                                       : dnnl::algorithm::pooling_avg_exclude_padding;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::memory input = wrap(plan.input_shape(), c.format().layout, buffers.input, engine);
  const dnnl::memory output = wrap(plan.output_shape(), c.format().layout, buffers.output, engine);
  const dnnl::pooling_v2_forward::desc layer(dnnl::prop_kind::forward_inference, algorithm,
                                             input.get_desc(), output.get_desc(), stride, kernel,
                                             gaps, before, after);
  const dnnl::pooling_v2_forward pool({layer, engine});
  const std::unordered_map<int, dnnl::memory> arguments = {{DNNL_ARG_SRC, input},
                                                           {DNNL_ARG_DST, output}};
  return [=, stream = dnnl::stream(engine), kept = engine]() mutable {
    pool.execute(stream, arguments);
    stream.wait();
  };
}

}  // namespace

int main() {
  const conformance::Options options{
      .promise = Promise::rounding,
      .exclude = {"empty"},
      .suite_version = 2,
      .label = "oneDNN",
      .isolate = true,
      .known_failures = {"whole_kernel_divisor", "nan_dropped", "infinity_lost"},
      .min_run = 0.1};
  const auto checked = conformance::run(bench::conformance_kernel(onednn_pool), {}, options);
  std::cout << checked->text() << '\n';

  // A wrong answer gets no time, and these three have the divisor that is known to differ.
  const auto all = bench::workloads(Target::torch(), {DType::float32, Layout::channels_last});
  const auto cases = conformance::select(*all, {.exclude = {"ceil-pad", "small", "video"}});
  const auto timed = bench::run(onednn_pool, *cases, {.label = "oneDNN"});
  std::cout << timed->text();
  return checked->ok() && timed->ok() ? 0 : 1;
}
