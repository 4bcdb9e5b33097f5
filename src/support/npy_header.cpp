#include "support/npy_header.hpp"

#include <bit>
#include <optional>
#include <utility>

#include <poolproof/text/call_syntax.hpp>

namespace poolproof::support {
namespace {

using detail::in_quotes;
using detail::trim;

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

constexpr std::pair<DType, std::string_view> type_codes[] = {
    {DType::float32, "f4"}, {DType::float64, "f8"}, {DType::float16, "f2"},
    {DType::int64, "i8"},   {DType::int8, "i1"},    {DType::uint8, "u1"}};

template <class... Parts>
Error bad_header(const Parts&... parts) {
  return {ErrorKind::invalid, Cause::none, "file", parts...};
}

/// `text` without its first and last character, if these are `ends`.
std::optional<std::string_view> inside(std::string_view text, std::string_view ends) {
  if (text.size() < 2 || text.front() != ends[0] || text.back() != ends[1]) return {};
  return text.substr(1, text.size() - 2);
}

std::string_view unquoted(std::string_view text) {
  return inside(text, "''").value_or(inside(text, "\"\"").value_or(text));
}

Status read_descr(std::string_view descr, NpyHeader& header) {
  std::string_view code = descr;
  if (code.find_first_of("<>=|") == 0) {
    header.swapped = code[0] == (native_order == '<' ? '>' : '<');
    code.remove_prefix(1);
  }
  for (const auto& [dtype, known] : type_codes) {
    header.dtype = dtype;
    if (code == known) return {};
  }
  return bad_header("holds elements of type ", in_quotes(descr),
                    ", but must hold float16, float32, float64, int64, int8 or uint8",
                    code == "V2" ? "; save bfloat16 as float32" : "");
}

Status read_shape(std::string_view text, Shape& shape) {
  const std::optional<std::string_view> sizes = inside(text, "()");
  if (!sizes) return bad_header("has the shape ", in_quotes(text), ", which is not a tuple");
  shape = {};
  for (std::string_view item : detail::split_items(*sizes)) {
    if (item.ends_with('L')) item.remove_suffix(1);  // As Python 2 wrote integers.
    const Index size = detail::to_integer(item).value_or(-1);
    if (size < 0 || size > max_extent) {
      return bad_header("has the size ", in_quotes(item), ", but sizes run from 0 to ", max_extent);
    }
    if (shape.size() == Dims::capacity) {
      return bad_header("has more than ", Dims::capacity, " axes");
    }
    shape.push_back(size);
  }
  return {};
}

}  // namespace

Result<NpyHeader> parse_npy_header(std::string_view text) {
  std::optional<std::string_view> descr;
  std::optional<std::string_view> order;
  std::optional<std::string_view> shape;
  for (const std::string_view item : detail::split_items(inside(trim(text), "{}").value_or(""))) {
    const std::size_t colon = item.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = unquoted(trim(item.substr(0, colon)));
    const std::string_view value = trim(item.substr(colon + 1));
    if (key == "descr") descr = unquoted(value);
    if (key == "fortran_order") order = value;
    if (key == "shape") shape = value;
  }
  if (!descr || !shape || (order != "True" && order != "False")) {
    return bad_header("has a damaged header: ", in_quotes(trim(text)));
  }
  NpyHeader header{.fortran_order = order == "True"};
  POOLPROOF_TRY(read_descr(*descr, header));
  POOLPROOF_TRY(read_shape(*shape, header.shape));
  return header;
}

std::string npy_header_text(const Shape& shape, DType dtype) {
  std::string text = "{'descr': '";
  text += element_size(dtype) == 1 ? '|' : native_order;
  for (const auto& [known, code] : type_codes) {
    if (known == dtype) text += code;
  }
  text += "', 'fortran_order': False, 'shape': (";
  for (int i = 0; i < shape.size(); ++i) {
    text.append(i > 0 ? ", " : "").append(std::to_string(shape[i]));
  }
  return text + (shape.size() == 1 ? ",), }" : "), }");
}

}  // namespace poolproof::support
