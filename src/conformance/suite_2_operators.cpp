// Suite version 2: small cases for the attributes of Lp pooling, unpooling and quantised averages.
// Users' results are tied to these cases: never edit one, add a version.
#include <limits>

#include "conformance/catalogue.hpp"

namespace poolproof::conformance::internal {
namespace {

using enum Operation;
using onnx::AutoPad;

constexpr Axis axes[] = {{4, 2, 2},         {5, 2, 2},       {5, 3, 1},       {6, 3, 2},
                         {7, 2, 3},         {3, 1, 1},       {5, 3, 2, 1, 1}, {6, 3, 2, 1, 1},
                         {5, 2, 2, 1, 1},   {4, 3, 1, 1, 1}, {5, 3, 2, 0, 2}, {4, 2, 1, 1, 0},
                         {7, 2, 2, 0, 0, 2}};

/// Each of `axes` in 1-D to 3-D, as the last axis or the first, beside plain ones.
template <class Function>
void for_each_geometry(Group& group, Operation operation, const Function& function) {
  for (const Axis& axis : axes) {
    for (std::size_t rank = 1; rank <= 3; ++rank) {
      Axes all(rank, {3, 2, 1});
      (group.random.one_in(2) ? all.front() : all.back()) = axis;
      Recipe r = sliding(operation, all);
      r.input[0] = group.random.between(1, 2);
      r.input[1] = group.random.between(1, 3);
      r.data = Data::peaks;
      function(r);
    }
  }
}

/// The recipe as it is, with ceil_mode, and with auto_pad in place of no pads.
void add_paddings(Group& group, Recipe r) {
  group.add(r);
  r.ceil_mode = 1;
  group.add(r);
  r.ceil_mode = 0;
  r.auto_pad = group.random.one_in(2) ? AutoPad::same_upper : AutoPad::same_lower;
  if (r.begins == Dims::repeat(r.rank(), 0) && r.ends == r.begins) group.add(r);
}

void add_special_data(Group& group, Recipe r) {
  r.input[1] = 3;
  for (const Data data : {Data::negative, Data::zeros, Data::nan, Data::infinities}) {
    r.data = data;
    group.add(r);
  }
}

void norms(Group& group) {
  for_each_geometry(group, lp_pool, [&](Recipe r) {
    r.norm = static_cast<double>(group.random.between(1, 4));
    add_paddings(group, r);
  });
  for (const double norm : {1.0, 2.0, 3.0, 0.5, 1.5, std::numeric_limits<double>::infinity()}) {
    for (Recipe r : {sliding(lp_pool, {{5, 2, 2}, {7, 3, 2}}), adaptive(lp_pool, {5, 7}, {1, 1})}) {
      r.norm = norm;
      r.data = Data::peaks;
      group.add(r);
      // PyTorch keeps the signs, and ONNX does not.
      r.data = Data::random;
      if (norm == 1 || norm == 3) group.add(r);
      if (norm == 2) add_special_data(group, r);
    }
  }
}

void unpooling(Group& group) {
  for_each_geometry(group, max_unpool, [&](Recipe r) {
    group.add(r);
    // The size of an input whose last cells were not pooled.
    for (int a = 0; a < r.rank(); ++a) {
      r.output_size.push_back(r.input[a + 2] * r.strides[a] + r.kernel[a] - r.begins[a] -
                              r.ends[a] - 1);
    }
    group.add(r);
  });
  add_special_data(group, sliding(max_unpool, {{3, 2, 2}, {4, 3, 2}}));
}

void quantized(Group& group) {
  const auto with_scales = [&](Recipe r) {
    r.format.dtype = group.random.one_in(2) ? DType::int8 : DType::uint8;
    r.quantization = some_scales(group.random, r.format.dtype);
    r.data = Data::random;
    return r;
  };
  for_each_geometry(group, average_pool, [&](Recipe r) {
    for (const bool counts_pads : {false, true}) {
      r.count_include_pad = counts_pads;
      r.qdq = group.random.one_in(2);
      add_paddings(group, with_scales(r));
    }
  });
  // Scales that saturate, and zero points at the ends of the range.
  for (const DType dtype : {DType::int8, DType::uint8}) {
    const Index low = dtype == DType::int8 ? -128 : 0;
    for (const onnx::Quantization& q : {onnx::Quantization{0.5, low + 128, 0.03125, low + 100},
                                        {0.1, low, 0.1, low},
                                        {0.1, low + 255, 0.2, low + 200},
                                        {0.004, low + 3, 0.1, low + 128}}) {
      for (Recipe r : {sliding(average_pool, {{6, 2, 2}, {9, 3, 1, 1, 1}}),
                       adaptive(average_pool, {3, 4}, {1, 1})}) {
        r.input[1] = 16;
        r.format.dtype = dtype;
        r.quantization = q;
        r.data = Data::random;
        for (const bool qdq : {false, true}) {
          r.qdq = qdq;
          group.add(r);
        }
      }
    }
  }
}

}  // namespace

void add_later_operators(Dialect dialect, std::vector<Recipe>& recipes) {
  for (const auto& [name, fill] :
       {std::pair("norms", &norms), {"scatter", &unpooling}, {"scales", &quantized}}) {
    Group group(name, dialect, recipes);
    fill(group);
  }
}

}  // namespace poolproof::conformance::internal
