#include <sstream>

#include <poolproof/parse.hpp>
#include <poolproof/text.hpp>

#include "fuzz/laws.hpp"
#include "fuzz/require.hpp"
#include "support/npy.hpp"

namespace poolproof::fuzz {

bool check_text(std::string_view bytes) {
  const Result<Layer> layer = parse_layer(bytes);
  if (accepted(layer)) {
    for (const Shape& input : {Shape{1, 2, 9}, Shape{1, 2, 9, 8}, Shape{1, 2, 9, 8, 7}}) {
      const Result<Shape> output = output_shape(*layer, input);
      if (!accepted(output)) continue;
      const Result<Layer> again = parse_layer(to_string(*layer));
      require(again && to_string(*again) == to_string(*layer), "a printed layer reads back");
      require(*output_shape(*again, input) == *output, "printing keeps a layer's meaning");
    }
  }
  const Result<ShapeRange> range = parse_shape_range(bytes);
  if (accepted(range)) {
    require(*parse_shape_range(to_string(*range)) == *range, "a printed shape reads back");
  }
  const Result<Target> target = parse_target(bytes);
  if (accepted(target))
    require(parse_target(to_string(*target)).ok(), "a printed target reads back");
  return accepted(parse_dtype(bytes)) || layer || range || target;
}

bool check_npy(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  const Result<Tensor> tensor = support::read_npy(stream, "input");
  if (!accepted(tensor)) return false;
  require(tensor->size_in_bytes() < bytes.size(), "a tensor is smaller than its file");
  return true;
}

}  // namespace poolproof::fuzz
