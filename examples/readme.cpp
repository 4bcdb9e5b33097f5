// The example on the README's first screen.
#include <iostream>

#include <poolproof/poolproof.hpp>

using namespace poolproof;

constexpr Layer pool = torch::avg_pool2d({.kernel_size = 3, .stride = 2, .ceil_mode = true});
static_assert(*output_shape(pool, {1, 3, 8, 8}) == Shape{1, 3, 4, 4});

int main() {
  const Result<Comparison> found = compare(pool, {1, 3, 8, 8}, Target::onnxruntime({1, 23, 2}));
  std::cout << (found ? explain(*found) : std::string(found.error().message())) << '\n';
}
