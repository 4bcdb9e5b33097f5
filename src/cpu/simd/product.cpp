// The matrix product behind ConvTranspose, and the loops that spread it over the output.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/product.cpp"
#include <hwy/foreach_target.h>
#include "simd/vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

template <int Vectors, class T>
HWY_INLINE void multiply_block(const T* a, const T* b, Index depth, T* c, Index c_step) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr Index n = lanes_of<decltype(d)>;
  constexpr Index rows = ProductKernels<T>::rows;
  V sums[rows][Vectors];
  POOLPROOF_UNROLL
  for (auto& row : sums) {
    POOLPROOF_UNROLL
    for (V& sum : row) sum = hn::Zero(d);
  }
  for (Index k = 0; k < depth; ++k, b += panel_vectors * n) {
    V inputs[Vectors];
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) inputs[i] = hn::Load(d, b + i * n);
    POOLPROOF_UNROLL
    for (Index r = 0; r < rows; ++r) {
      const V weight = hn::Set(d, a[k * ProductKernels<T>::a_step + r]);
      POOLPROOF_UNROLL
      for (int i = 0; i < Vectors; ++i) sums[r][i] = hn::MulAdd(weight, inputs[i], sums[r][i]);
    }
  }
  POOLPROOF_UNROLL
  for (Index r = 0; r < rows; ++r) {
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) hn::StoreU(sums[r][i], d, c + r * c_step + i * n);
  }
}

template <class T>
void multiply(const T* a, const T* b, Index depth, Index columns, T* c, Index c_step) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  constexpr Index panel = panel_vectors * n;
  Index j = 0;
  for (; columns - j > panel - n; j += panel, b += depth * panel) {
    multiply_block<panel_vectors>(a, b, depth, c + j, c_step);
  }
  for (; j < columns; j += n, b += n) multiply_block<1>(a, b, depth, c + j, c_step);
}

template <class T>
void add(const Copy& given) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const Copy job = given;
  for (Index row = 0; row < job.rows; ++row) {
    const T* from = static_cast<const T*>(job.from) + row * job.from_step;
    T* to = static_cast<T*>(job.to) + row * job.to_step;
    Index i = 0;
    for (; i + n <= job.columns; i += n) {
      hn::StoreU(hn::Add(hn::LoadU(d, to + i), hn::LoadU(d, from + i)), d, to + i);
    }
    const Index rest = job.columns - i;
    if (has_masked_memory && rest > 0) {
      const auto sum = hn::Add(load_first(d, to + i, rest), load_first(d, from + i, rest));
      store_first(sum, d, to + i, rest);
    } else {
      for (; i < job.columns; ++i) to[i] += from[i];
    }
  }
}

template <class T>
void interleave(const T* phases, Index count, Index phase_step, T bias, T* to, Index size) {
  const hn::ScalableTag<T> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const auto biases = hn::Set(d, bias);
  Index done = 0;  // In each phase.
  for (; count <= 4 && (done + n) * count <= size; done += n) {
    const auto phase = [&](Index i) HWY_ATTR {
      return hn::Add(hn::LoadU(d, phases + i * phase_step + done), biases);
    };
    T* const at = to + count * done;
    if (count == 1) hn::StoreU(phase(0), d, at);
    if (count == 2) hn::StoreInterleaved2(phase(0), phase(1), d, at);
    if (count == 3) hn::StoreInterleaved3(phase(0), phase(1), phase(2), d, at);
    if (count == 4) hn::StoreInterleaved4(phase(0), phase(1), phase(2), phase(3), d, at);
  }
  for (Index phase = 0; phase < count; ++phase) {
    const T* from = phases + phase * phase_step + done;
    for (Index j = done * count + phase; j < size; j += count) to[j] = *from++ + bias;
  }
}

template <class T>
ProductKernels<T> kernels_for() {
  return {panel_vectors * lanes_of<hn::ScalableTag<T>>, multiply<T>, add<T>, interleave<T>};
}

ProductKernels<float> float_product() { return kernels_for<float>(); }
ProductKernels<double> double_product() { return kernels_for<double>(); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_product);
HWY_EXPORT(double_product);

template <>
ProductKernels<float> product_kernels<float>() {
  return HWY_DYNAMIC_DISPATCH(float_product)();
}

template <>
ProductKernels<double> product_kernels<double>() {
  return HWY_DYNAMIC_DISPATCH(double_product)();
}

}  // namespace poolproof::cpu::simd
#endif
