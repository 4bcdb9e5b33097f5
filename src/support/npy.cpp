#include "support/npy.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "support/npy_header.hpp"
#include "support/values.hpp"

namespace poolproof::support {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr Index longest_header = Index{1} << 16;

template <class... Parts>
Error bad_file(const Parts&... parts) {
  return {ErrorKind::invalid, Cause::none, "file", parts...};
}

/// Up to `count` bytes.
std::string take(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<std::size_t>(stream.gcount()));
  return bytes;
}

Result<NpyHeader> read_header(std::istream& stream) {
  const std::string start = take(stream, magic.size());
  if (start.empty()) return bad_file("is empty");
  if (start.starts_with("PK")) return bad_file("is a zip archive, such as .npz, not a .npy file");
  if (!magic.starts_with(start)) return bad_file("is not a .npy file");
  const Error truncated = bad_file("is truncated within its header");
  const std::string version = take(stream, 2);
  if (version.size() != 2) return truncated;
  const int major = static_cast<unsigned char>(version[0]);
  if (major < 1 || major > 3) {
    return bad_file("has .npy format version ", major, ", but only 1 to 3 are known");
  }
  const std::size_t width = major == 1 ? 2 : 4;
  const std::string field = take(stream, width);
  if (field.size() != width) return truncated;
  Index length = 0;
  for (std::size_t i = width; i-- > 0;)
    length = length * 256 + static_cast<unsigned char>(field[i]);
  if (length > longest_header) {
    return bad_file("claims a header of ", length, " bytes, but the limit is ", longest_header);
  }
  const std::string text = take(stream, static_cast<std::size_t>(length));
  if (std::cmp_not_equal(text.size(), length)) return truncated;
  return parse_npy_header(text);
}

Status check_length(std::istream& stream, const NpyHeader& header) {
  const std::streampos here = stream.tellg();
  const Index present = stream.seekg(0, std::ios::end).tellg() - here;
  stream.seekg(here);
  const Index count = element_count(header.shape);
  const Index width = element_size(header.dtype);
  if (count >= 0 && present / width == count && present % width == 0) return {};
  const bool truncated = count < 0 || present / width < count;
  return bad_file(truncated ? "is truncated" : "is longer than its header says", ": shape ",
                  header.shape, " of ", name(header.dtype), " is followed by ", present,
                  " bytes of data");
}

/// The tensor whose elements `stored` holds with the first axis fastest.
Result<Tensor> from_fortran_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  Result<Tensor> tensor = Tensor::zeros(shape, stored.format());
  if (!tensor) return tensor;
  const Index width = element_size(stored.dtype());
  const auto* from = static_cast<const char*>(stored.view().data());
  auto* to = static_cast<char*>(tensor->view().data());
  for (Index i = 0; i < stored.size(); ++i) {
    Index rest = i;
    Index position = 0;
    for (const Index size : shape) {
      position = position * size + rest % size;
      rest /= size;
    }
    std::copy_n(from + i * width, width, to + position * width);
  }
  return tensor;
}

Result<Tensor> read_tensor(std::istream& stream) {
  const Result<NpyHeader> header = read_header(stream);
  POOLPROOF_TRY(header);
  POOLPROOF_TRY(check_length(stream, *header));
  Result<Tensor> tensor = Tensor::zeros(header->shape, {header->dtype});
  if (!tensor) return tensor;
  auto* bytes = static_cast<char*>(tensor->view().data());
  if (!stream.read(bytes, static_cast<std::streamsize>(tensor->size_in_bytes()))) {
    return bad_file("could not be read to its end");
  }
  const Index width = element_size(header->dtype);
  for (Index i = 0; header->swapped && i < tensor->size(); ++i) {
    std::reverse(bytes + i * width, bytes + (i + 1) * width);
  }
  if (header->fortran_order) return from_fortran_order(*tensor);
  return tensor;
}

}  // namespace

Result<Tensor> read_npy(std::istream& stream, const std::filesystem::path& path) {
  Result<Tensor> tensor = read_tensor(stream);
  if (tensor) return tensor;
  const Error& error = tensor.error();
  const std::string opening = error.attribute() == "file" ? "" : "cannot be loaded: ";
  return file_error(error.kind(), path, opening + std::string(error.message()));
}

Result<Tensor> read_npy(const std::filesystem::path& path) {
  Result<std::ifstream> stream = open_file(path);
  POOLPROOF_TRY(stream);
  return read_npy(*stream, path);
}

Result<StagedFile> stage_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const bool widen = tensor.dtype() == DType::bfloat16;
  if (widen || tensor.format().layout != Layout::contiguous) {
    const Result<Tensor> plainer =
        widen ? convert(tensor, DType::float32) : tensor.with_layout(Layout::contiguous);
    POOLPROOF_TRY(plainer);
    return stage_npy(path, *plainer);
  }
  // The data starts at a multiple of 64 bytes, after a line break.
  std::string text = npy_header_text(tensor.shape(), tensor.dtype());
  const std::size_t preamble = magic.size() + 4;
  text.append(63 - (preamble + text.size()) % 64, ' ') += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  const auto* data = static_cast<const char*>(tensor.view().data());
  return StagedFile::write(path,
                           {magic, {version_and_length, 4}, text, {data, tensor.size_in_bytes()}});
}

Status write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  Result<StagedFile> staged = stage_npy(path, tensor);
  POOLPROOF_TRY(staged);
  return staged->commit();
}

}  // namespace poolproof::support
