// The example on the README's first screen.
#include <iostream>

#include <poolproof/poolproof.hpp>

namespace pp = poolproof;

constexpr auto pool = pp::torch::avg_pool2d({.kernel_size = 3, .stride = 2, .ceil_mode = true});
static_assert(*pp::output_shape(pool, {1, 3, 8, 8}) == pp::Shape{1, 3, 4, 4});

int main() {
  const auto found = pp::compare(pool, {1, 3, 8, 8}, pp::Target::onnxruntime({1, 23, 2}));
  std::cout << (found ? pp::explain(*found) : std::string(found.error().message())) << '\n';
}
