// The Python dictionary at the start of a .npy file.
#pragma once

#include <string>
#include <string_view>

#include <poolproof/format.hpp>
#include <poolproof/result.hpp>

namespace poolproof::support {

struct NpyHeader {
  Shape shape{};
  DType dtype = DType::float32;
  bool swapped = false;  ///< The byte order is not this machine's.
  bool fortran_order = false;
};

/// An error's message continues a sentence that starts with the file's name.
[[nodiscard]] Result<NpyHeader> parse_npy_header(std::string_view text);

/// The dictionary for a C-order array in this machine's byte order. `dtype` is not bfloat16.
[[nodiscard]] std::string npy_header_text(const Shape& shape, DType dtype);

}  // namespace poolproof::support
