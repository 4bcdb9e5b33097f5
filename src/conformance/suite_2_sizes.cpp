// Suite version 2: the sizes at which kernels change strategy.
// Users' results are tied to these cases: never edit one, add a version.
#include <limits>
#include <span>
#include <utility>

#include "conformance/families.hpp"

namespace poolproof::conformance::internal {
namespace {

/// The windows that libraries have special loops for.
constexpr Stencil usual[] = {{2, 2},          {3, 2, 1}, {3, 1, 1}, {3, 2, 0, true},
                             {2, 2, 0, true}, {5, 1, 2}, {4, 2, 1}, {3, 2, 1, true}};

/// One of the first five, which are the cheap ones.
Stencil some_stencil(Random& random) { return usual[random.between(0, 4)]; }

template <class Function>
void for_each_variant(const Function& function) {
  for (const Variant& variant : all_variants()) {
    for (int rank = 1; rank <= 3; ++rank) function(variant, rank);
  }
}

/// The types that most kernels are tuned for.
bool is_commonest(const Variant& v) {
  return v.format.dtype == DType::float32 || v.format.dtype == DType::uint8;
}

Shape small_shape(int rank) {
  return rank == 1 ? Shape{1, 2, 5} : rank == 2 ? Shape{1, 2, 2, 3} : Shape{1, 2, 2, 2, 2};
}

/// One long axis. `axis` counts from the end if it is negative.
void add_long_axis(Group& group, int axis, Index size, Index size_in_1d, Index whole_blocks) {
  for_each_variant([&](const Variant& v, int rank) {
    const bool is_dense = v.family == Family::dense;
    if (rank < -axis || is_dense || (v.family == Family::widening && axis != 1)) return;
    Shape shape = small_shape(rank);
    Index& length = shape[axis < 0 ? shape.size() + axis : axis];
    const auto add_long = [&](Stencil stencil) {
      // Each has a tail, of varying length.
      length = (rank == 1 ? size_in_1d : size) + group.random.between(0, size < 64 ? 3 : 14);
      group.add(sized(v, stencil, shape, group.random));
    };
    if (rank == 2 && is_commonest(v) && has_kernel_size(v.family)) {
      for (const Stencil& stencil : usual) add_long(stencil);
    } else {
      add_long(some_stencil(group.random));
    }
    // Without a tail, some kernels take another loop.
    length = whole_blocks;
    group.add(sized(v, some_stencil(group.random), shape, group.random));
  });
}

void batch(Group& group) { add_long_axis(group, 0, 17, 17, 8); }
void channels(Group& group) { add_long_axis(group, 1, 529, 2065, 128); }
void depth(Group& group) { add_long_axis(group, -3, 17, 17, 8); }
void rows(Group& group) { add_long_axis(group, -2, 65, 65, 32); }
void columns(Group& group) { add_long_axis(group, -1, 529, 8209, 128); }

/// Around the widths of vectors, along the axis that is innermost in memory.
void tails(Group& group) {
  for_each_variant([&](const Variant& v, int rank) {
    for (const Index size : {1, 3, 4, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65}) {
      const bool is_thorough = rank == 2 && is_commonest(v);
      if (!is_thorough && !group.random.one_in(rank == 2 ? 3 : 6)) continue;
      Shape shape = small_shape(rank);
      shape[v.format.layout == Layout::channels_last ? 1 : rank + 1] = size;
      group.add(sized(v, some_stencil(group.random), shape, group.random));
    }
  });
}

/// Several long axes at once, and enough work to be split among threads.
void bulk(Group& group) {
  for_each_variant([&](const Variant& v, int rank) {
    const Index few = v.family == Family::dense ? 19 : 37;
    const Shape shapes[] = {{5, few, 67}, {3, few, 5, 9}, {2, 19, 3, 3, 9}};
    group.add(sized(v, some_stencil(group.random), shapes[rank - 1], group.random));
    if (rank != 2 || !is_commonest(v) || v.family == Family::dense) return;
    for (const Shape& shape : {Shape{9, 131, 2, 3},
                               {9, 2, 35, 19},
                               {5, 3, 3, 131},
                               {1, 131, 19, 3},
                               {1, 67, 2, 67},
                               {1, 2, 35, 131},
                               {1, 1, 263, 9}}) {
      group.add(sized(v, some_stencil(group.random), shape, group.random));
    }
  });
}

/// Cubes, each with a stride of 1, of 2 and of its own size.
void add_kernel(Group& group, const Variant& v, int rank, Index kernel) {
  for (const Index stride : {Index{1}, Index{2}, kernel}) {
    const Index taps = element_count(Dims::repeat(rank, kernel));
    const bool is_last = v.format.layout == Layout::channels_last;
    // The innermost axis fills a vector, where that is affordable.
    const Index inner = taps <= 27 ? 19 : taps <= 128 ? 9 : 3;
    Shape shape = Dims::repeat(rank + 2, 2);
    shape[0] = 1;
    shape[is_last ? 1 : rank + 1] = inner;
    if (stride == 1) {
      // Some windows lie wholly inside the input.
      for (int a = 2; a < shape.size(); ++a) shape[a] += taps <= 64 ? kernel - 1 : 0;
    }
    const bool is_padded = stride != kernel && (taps <= 64 || group.random.one_in(2));
    group.add(sized(v, {kernel, stride, is_padded ? kernel / 2 : 0}, shape, group.random));
  }
}

void kernels(Group& group) {
  for_each_variant([&](const Variant& v, int rank) {
    if (!has_kernel_size(v.family) || v.family == Family::widening || v.family == Family::dense)
      return;
    const bool slides = v.family == Family::average || v.family == Family::maximum;
    for (Index kernel = 3; kernel <= (rank == 3 ? 5 : 31); ++kernel) {
      const bool is_usual =
          kernel <= 9 || (kernel <= 17 && kernel != 10 && kernel != 14) || kernel == 31;
      const bool is_in_all = kernel == 3 || (rank < 3 && (kernel == 5 || kernel == 7));
      if (is_in_all ||
          (is_commonest(v) && (rank == 2 || slides) && (is_usual || (slides && rank == 1)))) {
        add_kernel(group, v, rank, kernel);
      }
    }
    // One long side, in every type.
    for (int axis = 0; axis < rank; ++axis) {
      Shape shape = small_shape(rank);
      Recipe r = sized(v, {2, 1}, shape, group.random);
      r.kernel[axis] = 31;
      if (r.is_pool()) r.input[axis + 2] += 33;
      group.add(r);
    }
  });
}

/// Attributes that the other groups leave at their defaults, on planes and channels past a vector.
void attributes(Group& group) {
  for_each_variant([&](const Variant& v, int rank) {
    if (!has_kernel_size(v.family) || v.family == Family::widening) return;
    const Shape shapes[] = {{2, 18, 35}, {2, 18, 3, 18}, {1, 18, 2, 2, 9}};
    const Recipe plain = sized(v, {3, 2, 1}, shapes[rank - 1], group.random);
    const auto add_with = [&](const auto& edit) {
      Recipe r = plain;
      edit(r);
      if (r != plain && (rank == 2 || is_commonest(v))) group.add(r);
    };
    add_with([&](Recipe& r) { r.dilations[rank - 1] = 2; });
    add_with([&](Recipe& r) { r.begins[0] = 0; });
    add_with([&](Recipe& r) {
      if (!r.is_pool()) return;
      r.ceil_mode = 1;
      ++r.input[rank + 1];
    });
    for (const double norm : {3.0, 1.5, std::numeric_limits<double>::infinity()}) {
      add_with([&](Recipe& r) { r.norm = v.family == Family::norm ? norm : r.norm; });
    }
    add_with([&](Recipe& r) {
      r.kernel[0] = 2;
      r.strides[rank - 1] = 3;
    });
    add_with([&](Recipe& r) {
      if (v.family == Family::average && rank > 1) r.divisor_override = 5;
      if (v.family == Family::dense) r.groups = 2;
      r.bias = r.is_conv();
      if (v.family == Family::depthwise) r.output_channels *= 2;
    });
  });
}

/// NaN, infinities, ties and zeros where vector loops meet them, and not only a scalar tail.
void extremes(Group& group) {
  for_each_variant([&](const Variant& v, int rank) {
    if (!is_floating(v.format.dtype) || (rank != 2 && !is_commonest(v))) return;
    const bool is_last = v.format.layout == Layout::channels_last;
    for (const Data data :
         {Data::nan, Data::infinities, Data::minus_infinity, Data::ties, Data::zeros}) {
      for (const Stencil& stencil :
           std::span(usual).first(has_kernel_size(v.family) && is_commonest(v) ? 3 : 1)) {
        Shape shape = small_shape(rank);
        shape[1] = is_last ? 35 : 2;
        shape[rank + 1] = is_last ? 3 : 35;
        Recipe r = sized(v, stencil, shape, group.random);
        r.data = data;
        if (!r.is_conv() && r.operation != Operation::lp_pool) group.add(r);
      }
    }
  });
}

struct NetworkLayer {
  Family family;
  Stencil stencil;
  Shape input;
  Dims output{};  ///< The sizes of adaptive pooling, or ConvTranspose's channels.
};

void networks(Group& group) {
  using enum Family;
  const NetworkLayer layers[] = {
      {maximum, {3, 2, 1}, {1, 64, 112, 112}},               // ResNet
      {maximum, {3, 2, 0, true}, {1, 192, 56, 56}},          // GoogLeNet
      {maximum, {2, 2}, {1, 512, 28, 28}},                   // VGG
      {maximum, {3, 2}, {2, 256, 13, 13}},                   // AlexNet
      {maximum, {5, 1, 2}, {1, 256, 20, 20}},                // YOLOv5
      {maximum, {13, 1, 6}, {1, 128, 13, 13}},               // YOLOv3-SPP
      {maximum, {3, 2, 1}, {2, 64, 2500}},                   // 1-D ResNet
      {maximum, {2, 2}, {1, 32, 16, 28, 28}},                // C3D, with fewer channels
      {indexed_maximum, {2, 2}, {1, 128, 44, 60}},           // SegNet
      {unpool, {2, 2}, {1, 128, 22, 30}},                    // SegNet
      {average, {3, 1, 1}, {1, 192, 35, 35}},                // Inception
      {average, {5, 3}, {2, 512, 14, 14}},                   // GoogLeNet's side heads
      {average, {2, 2, 0, true}, {1, 256, 29, 29}},          // ResNet-D
      {average, {4, 2, 2}, {4, 1, 16001}},                   // HiFi-GAN's discriminator
      {global_average, {}, {2, 2048, 7, 7}},                 // ResNet
      {global_average, {}, {1, 16, 112, 112}},               // Squeeze and excitation
      {global_maximum, {}, {2, 1024, 128}},                  // PointNet, with fewer points
      {adaptive_average, {}, {1, 512, 10, 10}, {7, 7}},      // VGG
      {adaptive_average, {}, {1, 64, 60, 60}, {6, 6}},       // PSPNet, with fewer channels
      {adaptive_average, {}, {1, 3, 300, 400}, {224, 224}},  // A photograph, resized
      {adaptive_average, {}, {1, 8, 13, 13}, {40, 40}},      // The same, enlarged
      {indexed_maximum, {2, 2}, {1, 2, 360, 480}},           // SegNet's planes, with fewer channels
      {unpool, {2, 2}, {1, 2, 180, 240}},                    // The same
      {global_average, {}, {1, 2, 256, 320}},                // Attention on a whole image
      {maximum, {3, 2, 1, true}, {1, 16, 112, 112}},  // ResNet as Caffe has it, with fewer channels
      {quantized, {3, 1, 1}, {1, 192, 17, 17}},       // Inception
      {global_quantized, {}, {2, 1280, 7, 7}},        // MobileNetV2
      {dense, {2, 2}, {1, 128, 14, 14}, 64},          // U-Net
      {dense, {4, 2, 1}, {1, 136, 4, 4}, 136},        // DCGAN, with fewer channels
      {dense, {4, 2, 1}, {1, 64, 32, 32}, 3},         // DCGAN's last layer
      {dense, {16, 8, 4}, {1, 64, 40}, 32},           // HiFi-GAN
      {dense, {2, 2}, {1, 32, 4, 8, 8}, 16},          // 3-D U-Net
      {depthwise, {16, 8, 4}, {1, 21, 5, 5}, 21}};    // FCN
  for (const NetworkLayer& layer : layers) {
    for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
      const bool is_bytes = layer.family == quantized || layer.family == global_quantized;
      const Format format = {is_bytes ? DType::uint8 : DType::float32, layout};
      Recipe r = sized({layer.family, format}, layer.stencil, layer.input, group.random);
      r.input = layer.input;
      if (layer.family == adaptive_average) r.output_size = layer.output;
      if (r.is_conv()) {
        r.output_channels = layer.output[0];
        r.output_padding = Dims::repeat(r.rank(), 0);
      }
      group.add(r);
    }
  }
}

}  // namespace

void add_real_sizes(Dialect dialect, std::vector<Recipe>& recipes) {
  constexpr std::pair<std::string_view, void (*)(Group&)> groups[] = {
      {"tails", tails},       {"batch", batch},
      {"channels", channels}, {"depth", depth},
      {"rows", rows},         {"columns", columns},
      {"kernels", kernels},   {"attributes", attributes},
      {"extremes", extremes}, {"bulk", bulk},
      {"networks", networks}};
  for (const auto& [name, fill] : groups) {
    Group group(name, dialect, recipes);
    fill(group);
  }
}

}  // namespace poolproof::conformance::internal
