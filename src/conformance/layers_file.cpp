// Files with one entry a line: layers, and known failures.
#include <algorithm>
#include <charconv>
#include <set>

#include <poolproof/conformance.hpp>

#include "conformance/internal.hpp"
#include "support/escape.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

namespace poolproof::conformance {
namespace internal {
namespace {

using support::Json;

constexpr std::size_t largest_list_file = std::size_t{256} << 20U;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Without a byte order mark, and without blanks at either end.
std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(trimmed(text.substr(0, text[end - 1] == '\n' ? end - 1 : end)));
    text.remove_prefix(end);
  }
  return lines;
}

/// What one line says.
struct Entry {
  std::string layer;
  std::optional<Shape> input;
  Shape weight;
  CaseOptions options;
  std::optional<int> opset;
  std::string seed = "0";
  Data data = Data::peaks;
};

Result<Shape> read_shape(std::string_view key, const Json& value) {
  if (!value.is_string() && !value.is_array())
    return Error::invalid({key}, " must be a list of sizes");
  Result<Shape> shape =
      shape_named(value.is_string() ? value.get<std::string>() : support::json_text(value));
  if (shape) return shape;
  return Error::invalid({key}, ": ", shape.error().message());
}

Status read_text(std::string_view key, const std::string& text, Entry& entry) {
  if (key == "layer") entry.layer = text;
  if (key == "name") entry.options.name = text;
  if (key == "dtype") {
    const Result<DType> dtype = dtype_named(text);
    POOLPROOF_TRY(dtype);
    entry.options.dtype = *dtype;
  }
  if (key == "layout") {
    if (text == name(Layout::channels_last)) entry.options.layout = Layout::channels_last;
    if (text != name(entry.options.layout))
      return Error::invalid({key}, " must be contiguous or channels_last");
  }
  if (key != "values") return {};
  const auto* found = std::find(std::begin(data_names), std::end(data_names), text);
  if (found == std::end(data_names))
    return Error::invalid({key}, " must be a kind of data, such as peaks, random or counting");
  entry.data = static_cast<Data>(found - std::begin(data_names));
  return {};
}

Status read_member(const std::string& key, const Json& value, Entry& entry) {
  const auto must_be = [&](const char* kind) { return Error::invalid({key}, " must be ", kind); };
  if (key == "input" || key == "weight") {
    const Result<Shape> shape = read_shape(key, value);
    POOLPROOF_TRY(shape);
    (key == "input" ? entry.input.emplace() : entry.weight) = *shape;
  } else if (key == "layer" || key == "name" || key == "dtype" || key == "layout" ||
             key == "values") {
    return value.is_string() ? read_text(key, value.get<std::string>(), entry)
                             : must_be("a string");
  } else if (key == "bias") {
    if (!value.is_boolean()) return must_be("true or false");
    entry.options.bias = value.get<bool>();
  } else if (key == "seed") {
    entry.seed = value.is_string()            ? value.get<std::string>()
                 : value.is_number_unsigned() ? value.dump()
                                              : "";
    if (entry.seed.empty()) return must_be("a whole number of at least 0, or a word");
  } else if (key == "opset") {
    if (!value.is_number_unsigned() || value < 1 || value > INT32_MAX)
      return must_be("a positive whole number");
    entry.opset = value.get<int>();
  } else if (key != "note") {
    return Error::invalid({"key"}, " '", support::printable(key.substr(0, 40)),
                          "' is not one of layer, input, weight, bias, dtype, layout, opset, "
                          "values, seed, name and note");
  }
  return {};
}

Result<Entry> read_entry(std::string_view line) {
  std::set<std::string> keys;
  std::string repeated;
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    const bool is_key = depth == 1 && event == Json::parse_event_t::key;
    if (is_key && !keys.insert(parsed.get<std::string>()).second)
      repeated = parsed.get<std::string>();
    return depth < 4;
  };
  const Json json = Json::parse(line.data(), line.data() + line.size(), inspect, false);
  if (!json.is_object()) {
    return Error::invalid({"text"},
                          R"( is not a JSON object in UTF-8, such as {"layer": "max_pool2d(2))",
                          R"(", "input": [1, 3, 8, 8]})");
  }
  if (!repeated.empty())
    return Error::invalid({"key"}, " '", support::printable(repeated.substr(0, 40)),
                          "' is given twice");
  Entry entry;
  for (const auto& [key, value] : json.items()) {
    if (!value.is_null()) POOLPROOF_TRY(read_member(key, value, entry));
  }
  return entry;
}

}  // namespace

Result<Case> read_case(std::string_view line, std::size_t number,
                       const std::optional<Target>& claim) {
  Result<Entry> read = read_entry(line);
  POOLPROOF_TRY(read);
  Entry& entry = *read;
  if (entry.layer.empty()) return Error::invalid({"layer"}, " is missing");
  if (!entry.input) return Error::invalid({"input"}, " is missing");
  const Result<Layer> layer = layer_named(entry.layer, entry.weight);
  POOLPROOF_TRY(layer);
  const Target target = claim.value_or(own_target(*layer));
  entry.options.claim = target.with_opset(entry.opset.value_or(target.opset()));
  auto made = own_recipe(*layer, *entry.input, entry.options);
  POOLPROOF_TRY(made);
  Recipe& recipe = made->first;
  recipe.seed = entry.seed;
  recipe.data = entry.data;
  const bool suits_integers =
      entry.data == Data::peaks || entry.data == Data::random || entry.data == Data::ties;
  if (!is_floating(recipe.format.dtype) && !suits_integers) {
    return Error::invalid({"values"}, " must be peaks, random or ties for an integer type");
  }
  if (recipe.name.empty()) recipe.name = name_in("line", recipe) + "." + std::to_string(number);
  return own_case(recipe, made->second);
}

}  // namespace internal

std::string Case::line() const {
  if (data_->store->is_given) return {};
  const internal::Recipe& r = data_->recipe;
  support::Json json;
  json["layer"] = internal::layer_text(layer());
  json["input"] = support::json_of(r.input);
  if (r.bias) json["bias"] = true;
  json["dtype"] = poolproof::name(r.format.dtype);
  json["layout"] = poolproof::name(r.format.layout);
  if (r.dialect == Dialect::onnx) json["opset"] = claim().opset();
  if (r.data != internal::Data::peaks)
    json["values"] = internal::data_names[static_cast<std::size_t>(r.data)];
  const std::string& seed = r.seed.empty() ? r.name : r.seed;
  std::uint64_t number = 0;
  std::from_chars(seed.data(), seed.data() + seed.size(), number);
  if (seed != "0")
    json["seed"] = std::to_string(number) == seed ? support::Json(number) : support::Json(seed);
  return support::json_text(json);
}

Result<std::vector<Case>> parse_layers(std::string_view text, const std::optional<Target>& claim) {
  std::vector<Case> found;
  std::set<std::string> names;
  std::size_t number = 0;
  for (const std::string_view line : internal::lines_of(text)) {
    if (++number; line.empty()) continue;
    Result<Case> made = internal::read_case(line, number, claim);
    if (made && !names.insert(made->name()).second)
      made = Error::invalid({"name"}, " '", made->name(), "' is that of an earlier line");
    if (!made) {
      const Error& error = made.error();
      return Error(error.kind(), error.cause(), error.attribute(), "line ",
                   static_cast<Index>(number), ": ", error.message());
    }
    found.push_back(*std::move(made));
  }
  if (found.empty()) return Error(ErrorKind::invalid, Cause::none, "layers", "there is no layer");
  return found;
}

Result<std::vector<Case>> read_layers(const std::filesystem::path& file,
                                      const std::optional<Target>& claim) {
  const Result<std::string> text = support::read_file(file, internal::largest_list_file);
  POOLPROOF_TRY(text);
  Result<std::vector<Case>> found = parse_layers(*text, claim);
  if (found) return found;
  return support::file_error(found.error().kind(), file,
                             "cannot be used: " + std::string(found.error().message()));
}

Result<std::vector<std::string>> read_known_failures(const std::filesystem::path& file) {
  const Result<std::string> text = support::read_file(file, internal::largest_list_file);
  POOLPROOF_TRY(text);
  std::vector<std::string> entries;
  for (const std::string_view line : internal::lines_of(*text)) {
    const std::string_view entry = internal::trimmed(line.substr(0, line.find('#')));
    if (!entry.empty()) entries.emplace_back(entry);
  }
  return entries;
}

}  // namespace poolproof::conformance
