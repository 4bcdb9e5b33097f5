// libFuzzer's entry point. The build names the law in POOLPROOF_LAW.
#include <cstddef>
#include <cstdint>

#include "fuzz/laws.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  poolproof::fuzz::POOLPROOF_LAW({reinterpret_cast<const char*>(data), size});
  return 0;
}
