// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <istream>

#include <poolproof/result.hpp>
#include <poolproof/tensor.hpp>

#include "support/files.hpp"

namespace poolproof::support {

/// Reads format versions 1 to 3, in either byte order and in C or Fortran order, into a contiguous
/// tensor. Memory is taken only once the file is known to be as long as its header says.
[[nodiscard]] Result<Tensor> read_npy(const std::filesystem::path& path);

/// The same from a seekable stream; `path` names it in errors.
[[nodiscard]] Result<Tensor> read_npy(std::istream& stream, const std::filesystem::path& path);

/// Writes a tensor in N, C, spatial order, whatever its layout. bfloat16 is written as float32.
[[nodiscard]] Result<StagedFile> stage_npy(const std::filesystem::path& path, const Tensor& tensor);

/// Stages a tensor and commits it.
Status write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace poolproof::support
