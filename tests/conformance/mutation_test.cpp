// Bugs that show only at real sizes. Suite 2 must catch each, shrink it, and say where it is.
#include <cmath>
#include <cstring>
#include <functional>

#include <poolproof/attributes.hpp>
#include <poolproof/conformance.hpp>

#include "conformance/internal.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::conformance;

namespace {

/// An output cell. Spatial axes count from the end, and a missing one has the size 1.
struct Spot {
  Shape shape;
  Dims at;

  [[nodiscard]] Index size(int axis) const { return pick(shape, axis, 1); }
  [[nodiscard]] Index position(int axis) const { return pick(at, axis, 0); }

  static Index pick(const Dims& values, int axis, Index otherwise) {
    return axis >= 0                   ? values[axis]
           : values.size() + axis >= 2 ? values[values.size() + axis]
                                       : otherwise;
  }
};

enum : std::int8_t { images = 0, channels = 1, slices = -3, rows = -2, columns = -1 };

struct Planted {
  std::string name;
  std::function<bool(const Plan&, const Spot&)> hits;
  /// No input that shows it has fewer cells; first for a layer whose windows slide over its input,
  /// then for one whose output can be any size.
  Index least_sliding;
  Index least_otherwise;
  std::string place{};
  int least_rank = 1;
};

Planted from(int axis, Index first, std::string place) {
  // A pad of half an even kernel gives one more output than there are inputs.
  return {"axis " + std::to_string(axis) + " from " + std::to_string(first),
          [=](const Plan&, const Spot& s) { return s.position(axis) >= first; },
          axis >= 0 ? first + 1 : first,
          axis == images ? first + 1 : 1,
          std::move(place),
          std::max(-axis, 1)};
}

/// The remainder after whole blocks.
Planted tail(int axis, Index block, std::string place) {
  return {"axis " + std::to_string(axis) + " mod " + std::to_string(block),
          [=](const Plan&, const Spot& s) {
            return s.size(axis) > block && s.position(axis) >= s.size(axis) / block * block;
          },
          block, 1, std::move(place)};
}

Planted window(Index side, Index step) {
  return {"kernel " + std::to_string(side) + " stride " + std::to_string(step),
          [=](const Plan& p, const Spot&) {
            return p.kernel() == Dims::repeat(p.spatial_rank(), side) &&
                   p.stride() == Dims::repeat(p.spatial_rank(), step);
          },
          1, 1, "stride " + std::to_string(step)};
}

/// The loop without a tail, a pair of axes, and a split among threads.
const Planted whole_blocks = {
    "whole blocks", [](const Plan&, const Spot& s) { return s.size(channels) % 64 == 0; }, 64, 1};
const Planted corner = {
    "corner",
    [](const Plan&, const Spot& s) { return s.position(rows) >= 16 && s.position(columns) >= 64; },
    Index{16} * 64,
    1,
    "",
    2};
const Planted split = {"threads",
                       [](const Plan&, const Spot& s) {
                         return element_count(s.shape) > 1024 && s.position(images) > 0;
                       },
                       256, 2};

/// The kernel of one function, type and layout.
struct Site {
  std::string function;
  DType dtype = DType::float32;
  Layout layout = Layout::contiguous;
  Target claim{};
};

/// poolproof's kernel, with each cell that the bug hits left unwritten.
Kernel mutant(const Site& site, const Planted& bug) {
  return [=](const Case& c) {
    if (layer_name(c.layer()) != site.function || c.format() != Format{site.dtype, site.layout})
      return Answer::unsupported();
    const Answer right = cpu_kernel()(c);
    Tensor values = internal::Access::values(right).with_layout(Layout::contiguous).value();
    const Index width = element_size(site.dtype);
    Spot spot{values.shape(), values.shape()};
    for (Index cell = 0; cell < values.size(); ++cell) {
      Index rest = cell;
      for (int a = spot.shape.size() - 1; a >= 0; rest /= spot.shape[a--])
        spot.at[a] = rest % spot.shape[a];
      if (bug.hits(c.plan(), spot)) {
        std::memset(static_cast<char*>(values.view().data()) + cell * width, 0x5a,
                    static_cast<std::size_t>(width));
      }
    }
    return Answer(std::move(values),
                  internal::Access::indices(right).with_layout(site.layout).value());
  };
}

void check_caught(const Site& site, const Planted& bug) {
  CAPTURE(site.function, name(site.dtype), name(site.layout), bug.name);
  const Options options{.promise = Promise::rounding,
                        .filter = {site.function},
                        .exclude = {"networks"},
                        .suite_version = 2};
  const Report report = run(mutant(site, bug), site.claim, options).value();
  INFO(report.text());
  REQUIRE_FALSE(report.ok());
  const Finding& finding = report.findings().front();
  const Case& shrunk = finding.shrunk().test_case();
  const bool slides = is_pooling(shrunk.layer().operation()) && !shrunk.layer().is_adaptive();
  // Only a convolution makes channels.
  const bool has_channels = bug.name.starts_with("axis 1 ") || bug.name == whole_blocks.name;
  const bool is_bound = slides || (has_channels && !is_convolution(shrunk.layer().operation()));
  CHECK(shrunk.input().size() <= 4 * (is_bound ? bug.least_sliding : bug.least_otherwise));
  CHECK_THAT(finding.where(), contains(bug.place));

  const Case again = parse_layers(shrunk.line(), site.claim)->front();
  CHECK(grade(again, mutant(site, bug)(again)).message() == finding.shrunk().message());
}

}  // namespace

TEST_CASE("suite 2 catches and shrinks bugs that show only at real sizes", "[.][mutation]") {
  using enum DType;
  constexpr Layout last = Layout::channels_last;
  const Target onnx = Target::onnx().with_opset(22);
  const Site sites[] = {{"max_pool2d"},
                        {"avg_pool2d", float32, last},
                        {"MaxPool", uint8, last, onnx},
                        {"avg_pool2d", float16},
                        {"avg_pool3d", float64, last},
                        {"max_pool3d", bfloat16},
                        {"max_pool1d", int8},
                        {"avg_pool1d", int64},
                        {"adaptive_avg_pool2d", bfloat16, last},
                        {"adaptive_max_pool2d"},
                        {"conv_transpose2d", float32, last},
                        {"conv_transpose1d", float16},
                        {"conv_transpose3d", float64},
                        {"lp_pool2d"},
                        {"max_unpool2d", float16, last},
                        {"QLinearAveragePool", uint8, last, onnx},
                        {"LpPool", float16, Layout::contiguous, onnx}};
  const Planted bugs[] = {from(rows, 16, "rows from 16 on"),
                          from(columns, 128, "columns from 128 on"),
                          from(channels, 128, "channels from 128 on"),
                          from(images, 3, "images from the fourth on"),
                          tail(channels, 8, "the last C mod 8 channels"),
                          from(rows, 64, "rows from 64 on"),
                          from(columns, 512, "columns from 512 on"),
                          from(channels, 512, "channels from 512 on"),
                          from(images, 16, "images from 16 on"),
                          from(slices, 16, "slices from 16 on"),
                          tail(columns, 16, "the last W mod"),
                          whole_blocks};
  int planted = 0;
  for (std::size_t s = 0; s < std::size(sites); ++s) {
    const Site& site = sites[s];
    const char digit = site.function[site.function.size() - 2];
    const int rank = site.claim == onnx ? 3 : digit - '0';
    // The first two get every bug, and the others every third.
    for (std::size_t b = s < 2 ? 0 : s % 3; b < std::size(bugs); b += s < 2 ? 1 : 3) {
      if (rank < bugs[b].least_rank) continue;
      check_caught(site, bugs[b]);
      ++planted;
    }
  }
  const std::pair<Site, Planted> others[] = {
      {sites[0], window(5, 1)},
      {sites[0], window(13, 1)},
      {sites[1], window(31, 2)},
      {sites[2], window(9, 1)},
      {sites[3], window(7, 7)},
      {sites[5], window(3, 3)},
      {sites[10], window(16, 16)},
      {sites[0], corner},
      {sites[1], corner},
      {sites[0], split},
      {sites[3], split},
      {sites[6], from(columns, 8192, "columns from 8192 on")},
      {sites[0], from(images, 1, "only images from the second on")}};
  for (const auto& [site, bug] : others) check_caught(site, bug);
  CHECK(planted + std::ssize(others) >= 80);
}

TEST_CASE("suite 2 catches faults that need special values or large planes", "[.][mutation]") {
  // Each kernel is right, but on an input that it has first misread.
  using Misread = float (*)(const Shape&, Index position, float);
  const std::pair<const char*, Misread> faults[] = {
      {"max_pool2d",
       [](const Shape& s, Index, float x) { return s[3] >= 32 && std::isnan(x) ? 0 : x; }},
      {"max_pool2d",
       [](const Shape& s, Index, float x) { return s[3] >= 32 ? std::max(x, -3e38F) : x; }},
      {"adaptive_avg_pool2d",
       [](const Shape& s, Index i, float x) { return i % (s[2] * s[3]) >= 65536 ? 0 : x; }}};
  for (const auto& fault : faults) {
    const Kernel kernel = [&](const Case& c) {
      if (c.format() != Format{}) return Answer::unsupported();
      Tensor input = c.input().with_layout(Layout::contiguous).value();
      float* values = input.view().as<float>();
      for (Index i = 0; i < input.size(); ++i)
        values[i] = fault.second(input.shape(), i, values[i]);
      return cpu_kernel()(with_operands(c, {input}).value());
    };
    const Options options{.promise = Promise::rounding,
                          .filter = {fault.first},
                          .exclude = {"empty"},
                          .suite_version = 2,
                          .shrink = false};
    CHECK(run(kernel, Target::torch(), options)->count(Outcome::failed) > 0);
  }
}

TEST_CASE("a tap that is lost from a long window shows, even up to rounding", "[.][mutation]") {
  for (const char* function :
       {"adaptive_avg_pool1d", "adaptive_max_pool1d", "adaptive_avg_pool2d"}) {
    const Kernel kernel = [&](const Case& c) {
      const Shape shape = c.plan().input_shape();
      const Index plane = element_count(shape) / std::max<Index>(shape[0] * shape[1], 1);
      if (c.format() != Format{} || plane < 3000) return Answer::unsupported();
      Tensor input = c.input().with_layout(Layout::contiguous).value();
      for (Index i = plane - 1; i < input.size(); i += plane)
        input.view().as<float>()[i] = input.view().as<float>()[i - 1];
      return cpu_kernel()(with_operands(c, {input}).value());
    };
    const Options options{
        .promise = Promise::rounding, .filter = {function}, .suite_version = 2, .shrink = false};
    const Report report = run(kernel, Target::torch(), options).value();
    const auto is_global_failure = [](const Grade& g) {
      const Shape output = g.test_case().plan().output_shape();
      return g.outcome() == Outcome::failed && element_count(output) == output[0] * output[1];
    };
    CAPTURE(function);
    CHECK(std::any_of(report.grades().begin(), report.grades().end(), is_global_failure));
  }
}
