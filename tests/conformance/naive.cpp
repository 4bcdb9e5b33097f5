#include "naive.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include <poolproof/core/elements.hpp>

namespace naive {
namespace {

using namespace poolproof;
using conformance::Answer;
using conformance::Case;

/// The positions of one window's taps along one axis, up to the end of the padding.
using Taps = std::vector<Index>;

struct Pooling {
  std::vector<Taps> windows[2];
  Index whole_kernel = 1;
  bool average = true;
  bool adaptive = false;
  bool counts_padding = false;
  std::optional<Index> divisor;
  bool indices = false;
  bool indices_span_tensor = false;
};

struct Slide {
  Index size, kernel, stride, dilation, before, after;
  bool ceil_mode;
};

void add_axis(Pooling& pooling, int axis, Slide s, Bug bug, bool drops_last_window) {
  if (bug == Bug::ignores_dilation) s.dilation = 1;
  if (bug == Bug::floors_always) s.ceil_mode = false;
  const Index room = s.size + s.before + s.after - (s.kernel - 1) * s.dilation - 1;
  const double steps = static_cast<double>(room) / static_cast<double>(s.stride);
  auto count = static_cast<Index>(s.ceil_mode ? std::ceil(steps) : std::floor(steps)) + 1;
  if (s.ceil_mode && drops_last_window && bug != Bug::keeps_last_window &&
      (count - 1) * s.stride >= s.size + s.before) {
    --count;
  }
  for (Index i = 0; i < count; ++i) {
    Taps& taps = pooling.windows[axis].emplace_back();
    for (Index j = 0; j < s.kernel; ++j) {
      const Index position = i * s.stride - s.before + j * s.dilation;
      if (position < s.size + s.after) taps.push_back(position);
    }
  }
  pooling.whole_kernel *= s.kernel;
}

template <class Options>
Pooling torch_pooling(const Options& o, const Dims& dilation, const Shape& input, Bug bug) {
  Pooling pooling;
  for (int a = 0; a < 2; ++a) {
    const Slide slide{input[a + 2], o.kernel_size[a], o.stride[a], dilation[a],
                      o.padding[a], o.padding[a],     o.ceil_mode};
    add_axis(pooling, a, slide, bug, true);
  }
  return pooling;
}

template <class Node>
Pooling onnx_pooling(const Node& node, const Shape& input, Bug bug, bool drops_last_window) {
  Pooling pooling;
  for (int a = 0; a < 2; ++a) {
    Slide s{input[a + 2], node.kernel_shape[a], node.strides[a], 1, 0, 0, false};
    if (!node.dilations.empty()) s.dilation = node.dilations[a];
    if (node.auto_pad == onnx::AutoPad::notset) {
      s.before = node.pads[a];
      s.after = node.pads[a + 2];
      s.ceil_mode = node.ceil_mode == 1;
      if (bug == Bug::swaps_pads) std::swap(s.before, s.after);
    } else if (node.auto_pad != onnx::AutoPad::valid) {
      const Index span = (s.kernel - 1) * (bug == Bug::same_ignores_dilation ? 1 : s.dilation) + 1;
      const Index total = std::max<Index>((s.size - 1) / s.stride * s.stride + span - s.size, 0);
      const bool upper = node.auto_pad == onnx::AutoPad::same_upper;
      s.before = upper != (bug == Bug::mirrors_same_padding) ? total / 2 : (total + 1) / 2;
      s.after = total - s.before;
    }
    add_axis(pooling, a, s, bug, drops_last_window);
  }
  return pooling;
}

Pooling adaptive_pooling(const Dims& outputs, const Shape& input, Bug bug) {
  Pooling pooling;
  pooling.adaptive = true;
  for (int a = 0; a < 2; ++a) {
    const Index n = input[a + 2];
    const Index m = outputs[a];
    for (Index i = 0; i < m; ++i) {
      const bool fixed = bug == Bug::fixed_adaptive_windows;
      const Index first = fixed ? i * (n / m) : i * n / m;
      const Index end = fixed ? first + n - (m - 1) * (n / m) : ((i + 1) * n + m - 1) / m;
      Taps& taps = pooling.windows[a].emplace_back();
      for (Index position = first; position < end; ++position) taps.push_back(position);
    }
  }
  return pooling;
}

std::optional<Pooling> read_pooling(const Case& c, Bug bug, bool drops_last_window) {
  const Layer& layer = c.layer();
  const Shape& input = c.input().shape();
  Pooling pooling;
  if (layer.is<torch::AvgPool>()) {
    const auto& o = layer.as<torch::AvgPool>();
    pooling = torch_pooling(o, {1, 1}, input, bug);
    pooling.counts_padding = o.count_include_pad;
    if (bug != Bug::ignores_divisor_override) pooling.divisor = o.divisor_override;
  } else if (layer.is<torch::MaxPool>()) {
    const auto& o = layer.as<torch::MaxPool>();
    pooling = torch_pooling(o, o.dilation, input, bug);
    pooling.indices = o.return_indices;
  } else if (layer.is<torch::AdaptiveAvgPool>()) {
    const Dims& outputs = layer.as<torch::AdaptiveAvgPool>().output_size;
    if (outputs == Dims{1, 1} || c.format() != Format{})
      return {};  // PyTorch sums those otherwise.
    pooling = adaptive_pooling(outputs, input, bug);
  } else if (layer.is<onnx::AveragePool>()) {
    pooling = onnx_pooling(layer.as<onnx::AveragePool>(), input, bug, drops_last_window);
    pooling.counts_padding = layer.as<onnx::AveragePool>().count_include_pad == 1;
  } else if (layer.is<onnx::MaxPool>() && layer.as<onnx::MaxPool>().storage_order == 0) {
    pooling = onnx_pooling(layer.as<onnx::MaxPool>(), input, bug, drops_last_window);
    pooling.indices = layer.as<onnx::MaxPool>().indices;
    pooling.indices_span_tensor = true;
  } else {
    return {};
  }
  pooling.average = layer.operation() == Operation::average_pool;
  if (bug == Bug::other_index_numbering) pooling.indices_span_tensor ^= true;
  if (bug == Bug::never_counts_padding) pooling.counts_padding = false;
  if (bug == Bug::always_counts_padding) pooling.counts_padding = true;
  return pooling;
}

/// The real taps of one window, with their offsets in the plane.
struct Gathered {
  std::vector<float> values;
  std::vector<Index> offsets;
  Index rows = 0;
  Index padded_count = 0;
};

template <class T>
float average(const Pooling& pooling, Gathered window, Bug bug) {
  const auto flushed = [&](float x) {
    return bug == Bug::flushes_subnormals && std::fabs(x) < FLT_MIN ? 0 : x;
  };
  if (bug == Bug::sums_backwards) std::reverse(window.values.begin(), window.values.end());
  float sum = 0;
  for (const float value : window.values) {
    sum += flushed(value);
    if (bug == Bug::sums_in_16_bits) sum = static_cast<float>(static_cast<T>(sum));
  }
  auto count = static_cast<Index>(window.values.size());
  if (pooling.adaptive && bug != Bug::multiplies_by_reciprocal) {
    const Index columns = count / window.rows;
    return sum / static_cast<float>(window.rows) / static_cast<float>(columns);
  }
  if (pooling.counts_padding) {
    count = bug == Bug::whole_kernel_divisor ? pooling.whole_kernel : window.padded_count;
  }
  const auto divisor = static_cast<float>(pooling.divisor.value_or(count));
  const float quotient = bug == Bug::multiplies_by_reciprocal ? sum * (1 / divisor) : sum / divisor;
  return static_cast<float>(static_cast<T>(quotient)) + 0;
}

std::pair<float, Index> maximum(const Gathered& window, Bug bug) {
  float best = bug == Bug::maximum_starts_at_lowest ? -FLT_MAX : -INFINITY;
  if (bug == Bug::maximum_starts_at_zero) best = 0;
  if (bug == Bug::pads_maxima_with_zero && window.padded_count > std::ssize(window.values))
    best = 0;
  Index where = window.offsets.empty() ? 0 : window.offsets[0];
  for (std::size_t i = 0; i < window.values.size(); ++i) {
    const float value = window.values[i];
    if (value > best || (std::isnan(value) && bug != Bug::skips_nan) ||
        (value == best && bug == Bug::takes_last_tie)) {
      best = value;
      where = window.offsets[i];
    }
  }
  return {best, where};
}

template <class T>
Answer pool(const Case& c, const Pooling& pooling, Bug bug) {
  const Shape& in = c.input().shape();
  std::vector<T> values;
  std::vector<Index> indices;
  for (Index plane = 0; plane < in[0] * in[1]; ++plane) {
    const T* input = c.input().view().as<T>() + plane * in[2] * in[3];
    for (const Taps& rows : pooling.windows[0]) {
      for (const Taps& columns : pooling.windows[1]) {
        Gathered window{{}, {}, std::ssize(rows), std::ssize(rows) * std::ssize(columns)};
        for (const Index y : rows) {
          for (const Index x : columns) {
            if (y < 0 || y >= in[2] || x < 0 || x >= in[3]) continue;
            window.offsets.push_back(y * in[3] + x);
            window.values.push_back(static_cast<float>(input[y * in[3] + x]));
          }
        }
        const auto [largest, where] = maximum(window, bug);
        values.emplace_back(pooling.average ? average<T>(pooling, window, bug) : largest);
        if (pooling.indices) {
          indices.push_back(where + (pooling.indices_span_tensor ? plane * in[2] * in[3] : 0));
        }
      }
      if (bug == Bug::skips_last_of_17_columns && pooling.windows[1].size() == 17) {
        values.back() = T(0);
      }
    }
  }
  const Shape shape{in[0], in[1], std::ssize(pooling.windows[0]), std::ssize(pooling.windows[1])};
  return {shape, values, indices};
}

Answer conv_transpose(const Case& c, Bug bug) {
  const auto& o = c.layer().as<torch::ConvTranspose>();
  const Shape& in = c.input().shape();
  Shape out{in[0], o.weight[1] * o.groups};
  for (int a = 0; a < 2; ++a) {
    const Index extra = bug == Bug::ignores_output_padding ? 0 : o.output_padding[a];
    out.push_back((in[a + 2] - 1) * o.stride[a] - 2 * o.padding[a] +
                  (o.weight[a + 2] - 1) * o.dilation[a] + 1 + extra);
  }
  if (out[2] < 1 || out[3] < 1) return Answer::unsupported("the output is empty");
  std::vector<float> values(static_cast<std::size_t>(element_count(out)));
  const Index taps = o.weight[2] * o.weight[3];
  for (Index i = 0; i < c.input().size(); ++i) {
    const Index channel = i / (in[2] * in[3]) % in[1];
    const Index first_plane =
        i / (in[1] * in[2] * in[3]) * out[1] + channel / (in[1] / o.groups) * o.weight[1];
    for (Index w = 0; w < o.weight[1] * taps; ++w) {
      const Index tap = bug == Bug::flips_weights ? taps - 1 - w % taps : w % taps;
      const Index y =
          i / in[3] % in[2] * o.stride[0] + tap / o.weight[3] * o.dilation[0] - o.padding[0];
      const Index x = i % in[3] * o.stride[1] + tap % o.weight[3] * o.dilation[1] - o.padding[1];
      if (y < 0 || y >= out[2] || x < 0 || x >= out[3]) continue;
      values[static_cast<std::size_t>(((first_plane + w / taps) * out[2] + y) * out[3] + x)] +=
          c.input().view().as<float>()[i] *
          c.weight().view().as<float>()[channel * o.weight[1] * taps + w];
    }
  }
  if (const float* bias = c.bias().view().as<float>();
      bias != nullptr && bug != Bug::forgets_bias) {
    Index i = 0;
    for (float& value : values) value += bias[i++ / (out[2] * out[3]) % out[1]];
  }
  return {out, values};
}

}  // namespace

conformance::Kernel kernel(Bug bug, bool drops_last_window) {
  return [=](const Case& c) {
    if (c.input().shape().size() != 4) return Answer::unsupported("not 2-D");
    if (c.format().layout != Layout::contiguous && bug != Bug::ignores_layout) {
      return Answer::unsupported("not contiguous");
    }
    const bool is_float = c.format().dtype == DType::float32;
    if (is_float && c.layer().is<torch::ConvTranspose>()) return conv_transpose(c, bug);
    const std::optional<Pooling> pooling = read_pooling(c, bug, drops_last_window);
    if (pooling && is_float) return pool<float>(c, *pooling, bug);
    if (pooling && pooling->average && c.format().dtype == DType::float16) {
      return pool<Eigen::half>(c, *pooling, bug);
    }
    return Answer::unsupported("no such kernel");
  };
}

}  // namespace naive
