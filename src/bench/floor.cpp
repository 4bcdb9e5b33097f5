#include "bench/floor.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>

// A store of a whole line is faster than four narrow ones. Sanitizers start too late for this.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define POOLPROOF_WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define POOLPROOF_WIDEST
#endif

namespace poolproof::bench {
namespace {

constexpr Index line_size = 64;
using Line = std::uint32_t __attribute__((vector_size(line_size)));

/// Goes through `streams` equal parts in step, with the writes spread evenly among the reads.
POOLPROOF_WIDEST void move_lines(const std::byte* input, Index reads, std::byte* output,
                                 Index writes, Index streams, Index ahead) {
  const Index input_part = reads / streams * line_size;
  const Index output_part = writes / streams * line_size;
  const Index turns = (input_part > output_part ? input_part : output_part) / 1024 + 1;
  const Index read_step = (input_part / line_size / turns + 1) * line_size;
  const Index write_step = (output_part / line_size / turns + 1) * line_size;
  Line seen{};
  for (Index read = 0, written = 0; read < input_part || written < output_part;) {
    const Index read_end = read + read_step < input_part ? read + read_step : input_part;
    const Index write_end = written + write_step < output_part ? written + write_step : output_part;
    for (Index s = 0; s < streams; ++s) {
      const std::byte* from = input + s * input_part;
      const Index lead = read_end + ahead < input_part ? ahead : 0;
      for (Index i = read; i < read_end; i += line_size) {
        Line line;
        std::memcpy(&line, from + i, line_size);
        seen |= line;
        if (lead != 0) __builtin_prefetch(from + i + lead);
      }
      std::byte* to = output + s * output_part;
      for (Index i = written; i < write_end; i += line_size) std::memcpy(to + i, &seen, line_size);
    }
    read = read_end;
    written = write_end;
  }
  asm volatile("" : : "m"(seen));  // The reads count even if nothing is written.
}

Index lines(const ConstView& view) { return view.size() * element_size(view.dtype()) / line_size; }

}  // namespace

void run_floor(int variant, ConstView input, View output) {
  move_lines(static_cast<const std::byte*>(input.data()), lines(input),
             static_cast<std::byte*>(output.data()), lines(output), variant % 2 == 0 ? 1 : 4,
             variant < 2 ? 0 : 2048);
}

}  // namespace poolproof::bench
