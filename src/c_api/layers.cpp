// Shapes, layers and targets.
#include <span>

#include <poolproof/attributes.hpp>
#include <poolproof/description_file.hpp>
#include <poolproof/every_size.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>
#include <poolproof/version.hpp>

#include "c_api/handles.hpp"

using namespace poolproof;
using namespace poolproof::c_api;

namespace {

constexpr std::size_t most_attributes = 64;

AttributeValue read_value(const poolproof_attribute& given) {
  switch (given.type) {
    case POOLPROOF_INT:
      return given.integer;
    case POOLPROOF_REAL:
      return given.real;
    case POOLPROOF_TEXT:
      return &required(given.text, given.name);
    case POOLPROOF_INTS:
      if (given.count > POOLPROOF_MAX_RANK)
        fail(given.name, " has more than ", POOLPROOF_MAX_RANK, " values");
      if (given.count == 0) return Dims();
      return std::span(&required(given.integers, given.name), given.count);
    default:
      fail(given.name, " has the type ", given.type, ", which is none of the four");
  }
}

poolproof_layer* handle_for(const Layer& layer) {
  return new poolproof_layer{layer, to_string(layer)};
}

}  // namespace

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
const char* poolproof_version() { return std::string_view(library_version).data(); }

poolproof_error* poolproof_range_parse(const char* text, poolproof_range* range) {
  return guarded([&] {
    const ShapeRange read = parse_shape_range(&required(text, "text")).value();
    required(range, "range") = {to_c(read.min), to_c(read.max)};
  });
}

poolproof_error* poolproof_range_from(const poolproof_dims* shape, poolproof_range* range) {
  return guarded([&] {
    const ShapeRange read = ShapeRange::from(read_dims(shape, "shape"));
    required(range, "range") = {to_c(read.min), to_c(read.max)};
  });
}

poolproof_error* poolproof_layer_parse(const char* text, const poolproof_dims* weight,
                                       poolproof_layer** layer) {
  return guarded([&] {
    poolproof_layer*& result = required(layer, "layer");
    const Shape shape = weight != nullptr ? read_dims(weight, "weight") : Shape{};
    result = handle_for(parse_layer(&required(text, "text"), shape).value());
  });
}

poolproof_error* poolproof_layer_create(const char* name, const poolproof_attribute* attributes,
                                        size_t count, poolproof_layer** layer) {
  return guarded([&] {
    poolproof_layer*& result = required(layer, "layer");
    if (count > most_attributes) fail("count", " is above ", Index{most_attributes});
    AttributeMap map;
    for (std::size_t i = 0; i < count; ++i) {
      const poolproof_attribute& given = (&required(attributes, "attributes"))[i];
      const char* key = &required(given.name, "an attribute's name");
      map.emplace_back(key, read_value(given));
    }
    result = handle_for(make_layer(&required(name, "name"), map).value());
  });
}

const char* poolproof_layer_text(const poolproof_layer* layer) {
  return layer != nullptr ? layer->text.c_str() : "";
}

void poolproof_layer_free(poolproof_layer* layer) { delete layer; }

poolproof_error* poolproof_target_parse(const char* text, int32_t opset, uint32_t flags,
                                        poolproof_target** target) {
  return guarded([&] {
    poolproof_target*& result = required(target, "target");
    check_flags(flags, POOLPROOF_OPTIMIZER_OFF);
    if (opset < 0) fail("opset", " is ", opset, ", but must be at least 0");
    const Target read = read_target(&required(text, "text"))
                            ->with_opset(opset == 0 ? default_opset : opset)
                            .with_optimize(flags == 0);
    result = new poolproof_target{read, to_string(read)};
  });
}

const char* poolproof_target_text(const poolproof_target* target) {
  return target != nullptr ? target->text.c_str() : "";
}

void poolproof_target_free(poolproof_target* target) { delete target; }

poolproof_error* poolproof_output_range(const poolproof_layer* layer, const poolproof_range* input,
                                        const poolproof_target* target, int32_t dtype,
                                        poolproof_range* output) {
  return guarded([&] {
    const Layer& given = required(layer, "layer").layer;
    const Target on = target != nullptr ? target->target : own_target(given);
    const ShapeRange found =
        output_range(given, read_range(input, "input"), on, {read_dtype(dtype)}).value();
    required(output, "output") = {to_c(found.min), to_c(found.max)};
  });
}
