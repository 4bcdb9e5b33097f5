#include "bench/floor.hpp"

#include <cstddef>
#include <cstdint>

#include "cpu/simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/floor.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index line_size = 64;

/// Goes through `streams` equal parts in step, with the writes spread evenly among the reads.
void move_lines(const std::uint8_t* input, Index input_size, std::uint8_t* output,
                Index output_size, Index streams, Index ahead) {
  const hn::CappedTag<std::uint8_t, line_size> d;
  constexpr auto n = static_cast<Index>(hn::MaxLanes(d));
  const Index reads = input_size / line_size;
  const Index writes = output_size / line_size;
  const Index input_part = reads / streams * line_size;
  const Index output_part = writes / streams * line_size;
  const Index turns = (input_part > output_part ? input_part : output_part) / 1024 + 1;
  const Index read_step = (input_part / line_size / turns + 1) * line_size;
  const Index write_step = (output_part / line_size / turns + 1) * line_size;
  auto seen = hn::Zero(d);
  for (Index read = 0, written = 0; read < input_part || written < output_part;) {
    const Index read_end = read + read_step < input_part ? read + read_step : input_part;
    const Index write_end = written + write_step < output_part ? written + write_step : output_part;
    for (Index s = 0; s < streams; ++s) {
      const std::uint8_t* from = input + s * input_part;
      const Index lead = read_end + ahead < input_part ? ahead : 0;
      for (Index i = read; i < read_end; i += line_size) {
        auto line = hn::LoadU(d, from + i);
        POOLPROOF_UNROLL
        for (Index j = n; j < line_size; j += n) line = hn::Or(line, hn::LoadU(d, from + i + j));
        seen = hn::Or(seen, line);
        if (lead != 0) __builtin_prefetch(from + i + lead);
      }
      std::uint8_t* to = output + s * output_part;
      for (Index i = written; i < write_end; i += line_size) {
        POOLPROOF_UNROLL
        for (Index j = 0; j < line_size; j += n) hn::StoreU(seen, d, to + i + j);
      }
    }
    read = read_end;
    written = write_end;
  }
  std::uint8_t kept[n];
  hn::StoreU(seen, d, kept);
  asm volatile("" : : "m"(kept));  // The reads count even if nothing is written.
}

}  // namespace
}  // namespace poolproof::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::bench {

HWY_EXPORT(move_lines);

void run_floor(int variant, ConstView input, View output) {
  const auto bytes = [](const ConstView& view) { return view.size() * element_size(view.dtype()); };
  HWY_DYNAMIC_DISPATCH(move_lines)
  (static_cast<const std::uint8_t*>(input.data()), bytes(input),
   static_cast<std::uint8_t*>(output.data()), bytes(output), variant % 2 == 0 ? 1 : 4,
   variant < 2 ? 0 : 2048);
}

}  // namespace poolproof::bench
#endif
