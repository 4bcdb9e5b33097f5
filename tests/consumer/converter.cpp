// Uses the headers and links nothing.
#include <array>
#include <numeric>

#include <poolproof/reference.hpp>
#include <poolproof/rules.hpp>

int main() {
  using namespace poolproof;
  constexpr Layer pool =
      torch::avg_pool2d({.kernel_size = 3, .stride = 2, .padding = 1, .ceil_mode = true});
  static_assert(*output_shape(pool, {1, 1, 4, 4}) == Shape{1, 1, 3, 3});

  std::array<float, 16> input{};
  std::array<float, 9> output{};
  std::iota(input.begin(), input.end(), 1.0F);
  reference::pool(*plan(pool, {1, 1, 4, 4}), input, output).value();
  const std::array<float, 9> pytorch = {1.5555556F, 3.3333333F, 2,    6.3333335F, 11,
                                        6,          4.5F,       7.5F, 4};
  return output == pytorch ? 0 : 1;
}
