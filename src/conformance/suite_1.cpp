// Suite version 1. Users' results are tied to these cases: never edit one, add a version.
#include <algorithm>
#include <string_view>
#include <utility>

#include "conformance/catalogue.hpp"

namespace poolproof::conformance::internal {
namespace {

using enum Operation;
using onnx::AutoPad;

/// The last `rank` of three values.
Dims last(int rank, const Dims& values) {
  Dims tail;
  for (int i = 3 - rank; i < 3; ++i) tail.push_back(values[i]);
  return tail;
}

/// `axis` among idle ones: always in 2-D, and sometimes also in 1-D and 3-D.
std::vector<Axes> placements(Random& random, const Axis& axis) {
  std::vector<Axes> result;
  for (int rank = 1; rank <= 3; ++rank) {
    if (rank != 2 && !random.one_in(4)) continue;
    Axes& axes = result.emplace_back(static_cast<std::size_t>(rank));
    axes[static_cast<std::size_t>(random.between(0, rank - 1))] = axis;
  }
  return result;
}

void add_pools(Group& group, const Axis& axis, bool ceil_mode, AutoPad auto_pad = AutoPad::notset) {
  for (const Axes& axes : placements(group.random, axis)) {
    Recipe r = sliding(max_pool, axes, ceil_mode);
    r.auto_pad = auto_pad;
    group.add(r);
    r.operation = average_pool;
    r.data = Data::counting;
    group.add(r);
    r.count_include_pad = true;
    const bool padded = axis.begin > 0 || axis.end > 0 || auto_pad != AutoPad::notset;
    if (axis.kernel > 1 && (padded || ceil_mode)) group.add(r);
  }
}

/// Every small geometry along one axis, which makes the smallest failing case easy to read.
void sweep(Group& group) {
  for (Index n = 1; n <= 5; ++n) {
    for (Index k = 1; k <= 3; ++k) {
      for (Index s = 1; s <= 3; ++s) {
        for (Index p = 0; p <= k / 2; ++p) {
          add_pools(group, {n, k, s, p, p}, false);
          if (s > 1) add_pools(group, {n, k, s, p, p}, true);
        }
      }
    }
  }
}

/// Uneven pads, dilation, and pads that some conventions refuse.
void padding(Group& group) {
  const Axis axes[] = {{3, 2, 1, 1, 0},    {3, 2, 1, 0, 1},    {4, 3, 2, 2, 0},
                       {4, 3, 2, 0, 2},    {5, 3, 2, 1, 2},    {3, 3, 1, 2, 2},
                       {2, 2, 1, 2, 2},    {5, 2, 1, -1, 0},   {3, 2, 1, 0, 0, 2},
                       {5, 2, 2, 1, 1, 2}, {6, 3, 2, 1, 1, 2}, {1, 2, 1, 1, 1, 2},
                       {8, 2, 3, 0, 0, 3}, {3, 4, 2}};
  for (const Axis& axis : axes) {
    add_pools(group, axis, false);
    if (axis.stride > 1) add_pools(group, axis, true);
  }
  // The axes have different pads, so reading another axis's entry shows.
  for (const Axes& pair : {Axes{{2, 3, 1, 1, 1}, {1}}, Axes{{1}, {2, 3, 1, 1, 1}}}) {
    Recipe r = sliding(average_pool, pair);
    r.count_include_pad = true;
    group.add(r);
  }
  // The specification allows only 0 and 1, and runtimes read other values either way.
  Recipe r = sliding(max_pool, {{3, 2, 2}});
  r.ceil_mode = 2;
  group.add(r);
}

void auto_pad(Group& group) {
  const Axis axes[] = {{2, 2, 1}, {3, 3, 1}, {3, 2, 2}, {4, 3, 2},          {5, 4, 2},
                       {2, 1, 2}, {3, 1, 3}, {8, 1, 4}, {3, 2, 1, 0, 0, 2}, {6, 3, 2, 0, 0, 2}};
  for (const AutoPad mode : {AutoPad::same_upper, AutoPad::same_lower, AutoPad::valid}) {
    for (const Axis& axis : axes) {
      add_pools(group, axis, false, mode);
      if (axis.stride == 2 && axis.kernel < 3) add_pools(group, axis, true, mode);
    }
    add_pools(group, {4, 3, 1, 1, 1}, false, mode);
  }
}

/// Random attributes on every axis at once, with several images and channels.
void mixed(Group& group) {
  Random& random = group.random;
  for (int i = 0; i < 240; ++i) {
    const int rank = i % 4 == 0 ? 2 : i % 4;
    const Operation operation = random.one_in(2) ? average_pool : max_pool;
    const bool dilated = random.one_in(4);
    const bool uneven = random.one_in(5);
    Axes axes(static_cast<std::size_t>(rank));
    for (Axis& axis : axes) {
      axis.kernel = random.between(1, rank == 3 ? 3 : 5);
      axis.stride = random.between(1, 3);
      axis.begin = random.between(0, axis.kernel / 2);
      axis.end = uneven ? random.between(0, axis.kernel - 1) : axis.begin;
      axis.dilation = dilated ? random.between(1, 2) : 1;
      axis.input = (axis.kernel - 1) * axis.dilation + random.between(1, rank == 3 ? 4 : 9);
    }
    Recipe r = sliding(operation, axes, random.one_in(2));
    r.input[0] = random.between(1, 2);
    r.input[1] = random.between(1, 3);
    if (random.one_in(2)) r.data = Data::random;
    if (operation == average_pool) {
      r.count_include_pad = random.one_in(2);
      if (rank > 1 && random.one_in(8)) r.divisor_override = random.between(1, 7);
    } else {
      r.indices = random.one_in(2);
      r.column_major = r.indices && random.one_in(4);
    }
    group.add(r);
  }
  Recipe r = sliding(average_pool, {{1}, {2, 2, 2}});
  for (const Index divisor : {1, -3}) {
    r.divisor_override = divisor;
    group.add(r);
  }
}

void adaptive_windows(Group& group) {
  for (const Operation operation : {average_pool, max_pool}) {
    for (Index n = 1; n <= 7; ++n) {
      for (Index m = 1; m <= 5; ++m) {
        group.add((n + m) % 2 == 0 ? adaptive(operation, {1, n}, {1, m})
                                   : adaptive(operation, {n, 1}, {m, 1}));
      }
    }
    for (int i = 0; i < 30; ++i) {
      Recipe r = adaptive(operation, {}, {});
      for (int axis = 0; axis <= i % 3; ++axis) {
        r.input.push_back(group.random.between(1, i % 3 == 2 ? 7 : 23));
        r.output_size.push_back(i < 6 ? 1 : group.random.between(1, 7));
      }
      r.input[0] = group.random.between(1, 2);
      r.input[1] = group.random.between(1, 3);
      r.data = Data::random;
      r.indices = operation == max_pool && i >= 6 && i % 2 == 0;
      group.add(r);
    }
  }
}

/// One layer of each kind, with ordinary attributes, on two images of three channels.
std::vector<Recipe> ordinary_pools(int rank) {
  const Axes all = {{3, 2, 1}, {5, 3, 2, 1, 1}, {9, 3, 2, 1, 1}};
  const Axes axes(all.end() - rank, all.end());
  const Dims sizes = last(rank, {3, 5, 9});
  std::vector<Recipe> pools;
  for (const Operation operation : {average_pool, max_pool}) {
    pools.push_back(sliding(operation, axes));
    pools.push_back(adaptive(operation, sizes, Dims::repeat(rank, 1)));
    pools.push_back(adaptive(operation, sizes, last(rank, {2, 2, 4})));
  }
  pools.back().indices = true;
  pools.push_back(sliding(max_pool, axes));
  pools.back().indices = true;
  for (Recipe& r : pools) {
    r.input[0] = 2;
    r.input[1] = 3;
  }
  return pools;
}

void types(Group& group) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                            DType::int64, DType::int8, DType::uint8}) {
    for (int rank = 1; rank <= 3; ++rank) {
      for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
        if (rank == 1 && layout == Layout::channels_last) continue;
        std::vector<Recipe> recipes = ordinary_pools(rank);
        for (Recipe& r : recipes) r.data = Data::random;
        if (is_floating(dtype)) {
          Recipe& r = recipes.emplace_back(
              sliding(conv_transpose, Axes(static_cast<std::size_t>(rank), {3, 3, 2, 1, 1, 1, 1})));
          r.input[1] = r.output_channels = 2;
          r.bias = true;
        }
        for (Recipe& r : recipes) {
          r.format = {dtype, layout};
          group.add(r);
        }
      }
    }
    if (!is_floating(dtype)) continue;
    // Long sums, which a 16-bit accumulator cannot hold.
    for (Recipe r :
         {sliding(average_pool, {{24, 24}, {25, 24}}), adaptive(average_pool, {40, 41}, {1, 1})}) {
      r.format.dtype = dtype;
      r.data = Data::random;
      group.add(r);
    }
  }
}

void special(Group& group) {
  for (const Data data : {Data::negative, Data::ties, Data::zeros, Data::nan, Data::infinities,
                          Data::minus_infinity, Data::subnormal, Data::huge}) {
    const auto add_all = [&](int rank, Format format) {
      for (Recipe& r : ordinary_pools(rank)) {
        r.data = data;
        r.format = format;
        group.add(r);
      }
    };
    for (int rank = 1; rank <= 3; ++rank) add_all(rank, {});
    add_all(2, {.layout = Layout::channels_last});
    if (data == Data::nan || data == Data::subnormal) {
      for (const DType dtype : {DType::float64, DType::float16, DType::bfloat16}) {
        add_all(2, {dtype});
      }
    }
  }
}

/// Rows and channel counts on both sides of 4, 8, 16, 32 and 64 lanes.
void lanes(Group& group) {
  for (const Index size : {3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65}) {
    std::vector<Recipe> recipes;
    for (const Operation operation : {average_pool, max_pool}) {
      recipes.push_back(sliding(operation, {{3, 3, 1, 1, 1}, {size, 3, 1, 1, 1}}));
      recipes.push_back(sliding(operation, {{4, 2, 2}, {2 * size - 1, 2, 2}}, true));
      for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
        for (Recipe r :
             {sliding(operation, {{4, 3, 2, 1, 1}, {4, 3, 2, 1, 1}}, true),
              adaptive(operation, {5, 7}, {1, 1}), adaptive(operation, {5, 7}, {2, 3})}) {
          r.input[1] = size;
          r.format.layout = layout;
          r.count_include_pad = operation == average_pool && size % 8 == 0;
          recipes.push_back(r);
        }
      }
    }
    Recipe& wide = recipes.emplace_back(sliding(conv_transpose, {{2, 2, 2}, {size, 3, 2, 1, 1}}));
    wide.input[1] = 3;
    wide.output_channels = size;
    for (Recipe& r : recipes) {
      r.data = Data::random;
      group.add(r);
    }
  }
}

/// Sizes alone: an empty batch lets an axis be longer than float32 can count.
void empty(Group& group) {
  for (const Operation operation : {average_pool, max_pool}) {
    for (const Axes& axes : {Axes{{4, 2, 2}, {5, 2, 2}}, Axes{{(Index{1} << 24) + 2}}}) {
      Recipe r = sliding(operation, axes);
      r.input[0] = 0;
      group.add(r);
    }
  }
}

void add_convolution(Group& group, Operation operation, const Axis& axis,
                     AutoPad mode = AutoPad::notset, Index output_size = 0) {
  for (const Axes& axes : placements(group.random, axis)) {
    Recipe r = sliding(operation, axes);
    r.auto_pad = mode;
    r.bias = group.random.one_in(2);
    for (std::size_t i = 0; output_size > 0 && i < axes.size(); ++i) {
      r.output_size.push_back(axes[i].stride == 1 && axes[i].kernel == 1 ? 1 : output_size);
    }
    group.add(r);
  }
}

void convolutions(Group& group) {
  for (Index k = 1; k <= 3; ++k) {
    for (Index s = 1; s <= 3; ++s) {
      for (Index p = 0; p <= k / 2; ++p) {
        add_convolution(group, conv, {4, k, s, p, p});
        for (Index extra = 0; extra < s; ++extra) {
          add_convolution(group, conv_transpose, {2, k, s, p, p, 1, extra});
        }
      }
    }
  }
  for (const Axis& axis : {Axis{3, 3, 2, 0, 1}, Axis{3, 3, 2, 2, 0, 1, 1}, Axis{3, 2, 2, 1, 1, 2},
                           Axis{2, 2, 1, 0, 0, 2, 1}, Axis{1, 2, 2}}) {
    add_convolution(group, conv, axis);
    add_convolution(group, conv_transpose, axis);
  }
  for (const AutoPad mode : {AutoPad::same_upper, AutoPad::same_lower, AutoPad::valid}) {
    for (const Axis& axis : {Axis{2, 2, 1}, Axis{3, 3, 2}, Axis{4, 3, 2}, Axis{2, 1, 2},
                             Axis{4, 1, 4}, Axis{3, 2, 1, 0, 0, 2}, Axis{2, 2, 2, 0, 0, 1, 1}}) {
      add_convolution(group, conv, axis, mode);
      add_convolution(group, conv_transpose, axis, mode);
    }
  }
  // The kernel reaches 7 cells.
  for (const AutoPad mode : {AutoPad::notset, AutoPad::same_upper, AutoPad::same_lower}) {
    for (const Index size : {2, 5, 6, 7, 8, 9}) {
      add_convolution(group, conv_transpose, {3, 3, 2}, mode, size);
    }
  }
}

void mixed_convolutions(Group& group) {
  Random& random = group.random;
  for (int i = 0; i < 80; ++i) {
    const int rank = i % 4 == 0 ? 2 : i % 4;
    Axes axes(static_cast<std::size_t>(rank));
    for (Axis& axis : axes) {
      axis.kernel = random.between(1, rank == 3 ? 3 : 4);
      axis.stride = random.between(1, 3);
      axis.begin = axis.end = random.between(0, (axis.kernel - 1) / 2);
      axis.dilation = random.one_in(5) ? 2 : 1;
      axis.output_padding = random.between(0, axis.stride - 1);
      axis.input = random.between(1, rank == 3 ? 3 : 6) + (i < 20 ? 6 : 0);
    }
    Recipe r = sliding(i < 20 ? conv : conv_transpose, axes);
    r.groups = random.one_in(2) ? 1 : random.between(2, 3);
    r.input[0] = random.between(1, 2);
    r.input[1] = r.groups * random.between(1, 3);
    r.output_channels = r.groups * random.between(1, 3);
    r.bias = random.one_in(2);
    if (random.one_in(3)) r.data = Data::random;
    group.add(r);
  }
}

}  // namespace

std::vector<Recipe> first_suite(Dialect dialect) {
  constexpr std::pair<std::string_view, void (*)(Group&)> groups[] = {
      {"sweep", sweep},
      {"padding", padding},
      {"auto_pad", auto_pad},
      {"windows", adaptive_windows},
      {"mixed", mixed},
      {"margins", convolutions},
      {"groups", mixed_convolutions},
      {"types", types},
      {"special", special},
      {"lanes", lanes},
      {"empty", empty}};
  std::vector<Recipe> recipes;
  for (const auto& [name, fill] : groups) {
    Group group(name, dialect, recipes);
    fill(group);
  }
  return recipes;
}

}  // namespace poolproof::conformance::internal
