// The tensors of a benchmark, in enough copies that no call finds its own in the cache.
#pragma once

#include <vector>

#include <poolproof/plan.hpp>

#include "support/device_buffer.hpp"

namespace poolproof::bench {

/// Sets of one input and one output, and a weight that they share. The values are random.
class Operands {
 public:
  explicit Operands(const Plan& plan);

  [[nodiscard]] Index sets() const { return sets_; }
  [[nodiscard]] View input(Index set) const { return memory_.part(set * pitch_, inputs_); }
  [[nodiscard]] View output(Index set) const {
    return memory_.part(set * pitch_ + output_offset_, outputs_);
  }
  [[nodiscard]] View weight() const { return weight_.view(); }

  /// What a call reads and writes, if it touches every element once.
  [[nodiscard]] Index bytes() const;

  /// Queues a copy that reads and writes `bytes()` in all, or a little less. It overwrites the set.
  void queue_copy(Index set, cudaStream_t stream) const;

  /// The first elements of the first output.
  [[nodiscard]] std::vector<double> sample() const;

 private:
  Index inputs_;
  Index outputs_;
  Index output_offset_;
  Index pitch_;
  Index sets_;
  support::DeviceBuffer memory_;
  support::DeviceBuffer weight_;
};

}  // namespace poolproof::bench
