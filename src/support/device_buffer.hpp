// GPU memory for the command, the tests and the benchmark. The library itself never allocates.
#pragma once

#include <cstddef>
#include <memory>

#include <cuda_runtime_api.h>

#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof::support {

/// Turns the result of a CUDA call that was to do `action` into a status.
inline Status cuda_status(cudaError_t code, const char* action) {
  if (code == cudaSuccess) return {};
  return Error(ErrorKind::system, Cause::none, "device", "CUDA could not ", action, ": ",
               cudaGetErrorString(code));
}

inline std::size_t size_in_bytes(const ConstView& view) {
  return static_cast<std::size_t>(view.size() * element_size(view.dtype()));
}

/// Copies all of `from` to the start of `to`. Either may be on the host or on the device.
inline Status copy_elements(const ConstView& from, const View& to) {
  if (from.size() == 0) return {};
  return cuda_status(cudaMemcpy(to.data(), from.data(), size_in_bytes(from), cudaMemcpyDefault),
                     "copy to or from the GPU");
}

/// Elements on the current device. A buffer of none has an absent view.
class DeviceBuffer {
 public:
  /// Every bit starts set, so that an element that no kernel writes cannot pass for a result.
  [[nodiscard]] static Result<DeviceBuffer> allocate(Index size, DType dtype) {
    DeviceBuffer buffer;
    if (size == 0) return buffer;
    const auto bytes = static_cast<std::size_t>(size * element_size(dtype));
    void* data = nullptr;
    POOLPROOF_TRY(cuda_status(cudaMalloc(&data, bytes), "allocate GPU memory"));
    buffer.owner_.reset(data);
    buffer.view_ = {data, size, dtype};
    POOLPROOF_TRY(cuda_status(cudaMemset(data, 0xff, bytes), "clear GPU memory"));
    return buffer;
  }

  [[nodiscard]] static Result<DeviceBuffer> like(const ConstView& other) {
    return allocate(other.size(), other.dtype());
  }

  [[nodiscard]] static Result<DeviceBuffer> copy_of(const ConstView& other) {
    Result<DeviceBuffer> buffer = like(other);
    POOLPROOF_TRY(buffer);
    POOLPROOF_TRY(copy_elements(other, buffer->view()));
    return buffer;
  }

  [[nodiscard]] View view() const { return view_; }

  /// `size` elements from `first` on.
  [[nodiscard]] View part(Index first, Index size) const {
    if (size == 0) return {};
    return {static_cast<std::byte*>(view_.data()) + first * element_size(view_.dtype()), size,
            view_.dtype()};
  }

 private:
  struct Free {
    void operator()(void* data) const { cudaFree(data); }
  };

  std::unique_ptr<void, Free> owner_;
  View view_;
};

}  // namespace poolproof::support
