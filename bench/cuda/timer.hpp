// Times work on a GPU with CUDA events.
#pragma once

#include <functional>

#include <cuda_runtime_api.h>

#include "support/device_buffer.hpp"

namespace poolproof::bench {

/// Throws `BadResult` unless a CUDA call succeeded.
inline void require(cudaError_t code) { support::cuda_status(code, "run the benchmark").value(); }

/// A series of calls, captured as a graph so that the host's time to queue them does not count.
class Replay {
 public:
  /// `queue(i)` queues call `i` on `stream`.
  Replay(cudaStream_t stream, Index calls, const std::function<void(Index)>& queue)
      : stream_(stream), calls_(calls) {
    queue(0);  // Loads the code, and lets a library set itself up.
    require(cudaStreamSynchronize(stream));
    cudaGraph_t graph = nullptr;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (Index i = 0; i < calls; ++i) queue(i);
    require(cudaStreamEndCapture(stream, &graph));
    require(cudaGraphInstantiateWithFlags(&graph_, graph, 0));
    require(cudaGraphDestroy(graph));
    require(cudaEventCreate(&start_));
    require(cudaEventCreate(&stop_));
  }

  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  ~Replay() {
    cudaGraphExecDestroy(graph_);
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }

  /// The mean time of one call. An untimed pass goes first, and keeps the GPU busy while the timed
  /// one is queued.
  [[nodiscard]] double seconds() const {
    require(cudaGraphLaunch(graph_, stream_));
    require(cudaEventRecord(start_, stream_));
    require(cudaGraphLaunch(graph_, stream_));
    require(cudaEventRecord(stop_, stream_));
    require(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return milliseconds * 1e-3 / static_cast<double>(calls_);
  }

 private:
  cudaStream_t stream_;
  Index calls_;
  cudaGraphExec_t graph_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

}  // namespace poolproof::bench
