// Built with -fno-exceptions -fno-rtti -ffast-math and without Eigen: the rules need none of them.
#include <poolproof/compare.hpp>
#include <poolproof/rules.hpp>

static_assert(poolproof::compare(poolproof::torch::avg_pool1d({.kernel_size = 4,
                                                               .ceil_mode = true}),
                                 {1, 1, 5}, poolproof::Target::onnxruntime({1, 23, 2}))
                  ->verdict() == poolproof::Verdict::divisor);

int main(int argc, char** /*argv*/) {
  using namespace poolproof;
  const Layer pool =
      torch::max_pool1d({.kernel_size = 2, .stride = 2, .padding = argc, .ceil_mode = true});
  const Result<Comparison> found = compare(pool, {1, 1, 5}, Target::onnxruntime({1, 19}));
  const bool refuses = !output_shape(pool, {1, 1, 5, 5});
  return found && found->cause() == Cause::last_window_kept && refuses ? 0 : 1;
}
