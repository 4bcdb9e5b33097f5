// Working memory.
#pragma once

#include <cstddef>
#include <new>

#include <poolproof/dims.hpp>

namespace poolproof::cpu {

/// An uninitialised array on a cache line's boundary. It is false if there was no memory.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count)
      : memory_(::operator new(static_cast<std::size_t>(count) * sizeof(T), line, std::nothrow)) {}
  ~Scratch() { ::operator delete(memory_, line); }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  explicit operator bool() const { return memory_ != nullptr; }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_); }

 private:
  static constexpr std::align_val_t line{64};

  void* memory_;
};

/// Element `offset` of a tensor whose type is known only at run time.
inline const void* element(const void* data, Index offset, Index element_size) {
  return static_cast<const std::byte*>(data) + offset * element_size;
}
inline void* element(void* data, Index offset, Index element_size) {
  return static_cast<std::byte*>(data) + offset * element_size;
}

}  // namespace poolproof::cpu
