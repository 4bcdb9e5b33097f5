// The vector loops, which are compiled once per instruction set. Each `*_kernel` function returns
// the one that suits this machine. T is the type that sums are kept in: float or double.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include <poolproof/core/integer.hpp>
#include <poolproof/core/quantizer.hpp>
#include <poolproof/format.hpp>

namespace poolproof::cpu::simd {

// Constants rather than calls, which an unoptimised build would share with the caller's code.
template <class T>
inline constexpr T lowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// Each level of a cascade over `items` items sums 2 to this power of the level below.
constexpr int cascade_shift(Index items) {
  if (items <= Index{1} << 19) return 4;
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(items - 1))) / 4;
}

/// The bytes in one vector of floats.
Index vector_bytes();

/// The name of the instruction set in use.
const char* target_name();

/// Whether `Fold::greater` raises the floating-point invalid flag when it meets any NaN. x86's
/// instruction does, but an emulator may not keep the flag. This changes it.
bool maxima_flag_nan();

template <class T>
Index lanes() {
  return detail::max(vector_bytes() / Index{sizeof(T)}, 1);
}

/// What it takes to turn a tensor's elements into T and back. By default 8-bit integers stand for
/// themselves.
struct Coding {
  DType dtype = DType::float32;
  bool adds_zero = false;  ///< What rounds to a 16-bit -0 is written as +0.
  detail::Quantizer quantizer{};
};

/// How a tap joins a running result. The maxima are those of `detail::Take`.
enum class Fold : std::uint8_t {
  add,
  add_float16,   ///< Rounds every step to float16.
  add_bfloat16,  ///< Rounds every step to bfloat16.
  greater_or_nan,
  greater,
  unless_less,
};

inline constexpr int fold_count = 6;

/// What turns a sum into an average. The default leaves it as it is.
template <class T>
struct Division {
  int count = 0;
  T divisors[3] = {};  ///< Applied in turn.
  bool adds_zero = false;
};

/// Folds a list of taps into a row of cells, with adjacent channels in the lanes.
template <class T>
struct Pass {
  const void* source = nullptr;
  const Index* taps = nullptr;  ///< Offsets from `source`.
  Index tap_count = 0;
  Index channels = 0;
  const T* from = nullptr;  ///< What each channel starts as. If null, all start as `start`.
  T start = 0;
  T* target = nullptr;
  Division<T> division{};

  Index cells = 1;
  Index source_step = 0;  ///< From one cell to the next.
  Index target_step = 0;  ///< The same in `target` and `from`.

  bool from_first_tap = false;  ///< Instead of `from` or `start`.
  Coding coding{};              ///< Of `source`.

  Index ahead = 0;  ///< If not 0, what lies this far beyond each tap is prefetched.

  /// For the maxima of one cell: takes each channel's last winning position in `taps`, or -1.
  T* winners = nullptr;
};

template <class T>
using FoldKernel = void (*)(const Pass<T>&);

/// For a source of type T.
template <class T>
FoldKernel<T> fold_kernel(Fold fold, bool with_winners);

/// For a source of a narrower type, without winners. Null unless it is one of the common folds.
FoldKernel<float> widening_fold_kernel(Fold fold, DType dtype);

/// A matrix to copy. Steps are between rows and count elements.
struct Copy {
  const void* from = nullptr;
  Index from_step = 0;
  void* to = nullptr;
  Index to_step = 0;
  Index rows = 0;  ///< Of `from`, and so is `columns`.
  Index columns = 0;
  Index ahead = 0;  ///< What lies this far beyond each read is prefetched.
  Coding coding{};
};

/// Copies between a tensor's elements and T, rounding to nearest even.
struct CopyKernels {
  void (*read)(const Copy&);
  void (*write)(const Copy&);
  void (*read_transposed)(const Copy&);
  void (*write_transposed)(const Copy&);
};

/// Requires a type other than int64.
CopyKernels copy_kernels(DType dtype);

/// The window of one output along one axis.
template <class T>
struct AxisWindow {
  Index offset = 0;  ///< Of its first real tap, in cells of the plane.
  Index count = 0;   ///< At least 1.
  T divisor = 1;     ///< This axis's factor.
};

/// A pooling in row-major order whose windows are listed. Axes are depth, height and width.
template <class T>
struct Listed {
  Index input_plane = 0;
  Index width = 0;  ///< The columns that hold real taps.
  Index outputs[3] = {};
  Index steps[3] = {};  ///< Between a window's taps, in cells.
  const AxisWindow<T>* windows[3] = {};
  Index reach = 0;  ///< The most cells from a window's first tap to the start of its last row.
  T start = 0;
  bool per_axis = false;  ///< Divide by each axis's factor in turn, and not by their product.
  bool adds_zero = false;
  bool has_reciprocals = false;  ///< Every factor is a power of two, and is listed as 1 over it.
};

/// The positions [first, last) along an axis.
struct Range {
  Index first = 0;
  Index last = 0;
};

/// Some of the work on a contiguous tensor: the output rows [first_row, last_row), counted over
/// depth and height, of `count` planes.
template <class T>
struct Part {
  const T* input = nullptr;  ///< The first plane, and so are `output` and `indices`.
  T* output = nullptr;
  Index count = 0;
  Index first_row = 0;
  Index last_row = 0;
  Index readable_before = 0;  ///< The elements before `input` that may be read and ignored.
  Index readable = 0;         ///< The same from `input` on, the planes included.
  Range columns{};            ///< Of the output: all, unless a plane is one row.
  std::int64_t* indices = nullptr;
};

/// Contiguous planes, with adjacent outputs of a row in the lanes. The columns slide, and are not
/// listed. The fold must not round.
template <class T>
struct Rows {
  static constexpr Index max_stride = 4;
  static constexpr Index max_column = Index{1} << 30;  ///< Columns are counted in a lane.
  static constexpr Index streams = 4;  ///< It is fastest on a multiple of this many planes.

  Listed<T> listed;
  Index kernel = 0;
  Index dilation = 1;
  Index pad = 0;
  const T* column_divisors = nullptr;  ///< One per output, and a vector's worth of ones.
  Range whole_rows{};  ///< Along the height, those whose windows differ only by a shift.
  Range whole_columns{};
};

template <class T>
using RowsKernel = void (*)(const Rows<T>&, const Part<T>&);

template <class T>
RowsKernel<T> rows_kernel(Fold fold, Index stride);

/// `Rows` of 2-D planes whose height slides too, without dilation along either axis.
template <class T>
struct Bands {
  static constexpr Index max_kernel = 64;

  Rows<T> rows;
  Index height = 0;  ///< The rows that hold real taps.
  Index kernel = 0;  ///< Along the height, and so is `pad`.
  Index pad = 0;
  RowsKernel<T> fallback = nullptr;  ///< For the two ends of the tensor.
};

template <class T>
using BandsKernel = void (*)(const Bands<T>&, const Part<T>&);

/// A kernel that loads each row once, or null. `stride` is that of both axes.
template <class T>
BandsKernel<T> bands_kernel(Fold fold, Index kernel_height, Index kernel_width, Index stride);

/// Contiguous planes, with adjacent outputs of a row in the lanes, each of which gathers its own
/// taps. The columns are listed, and have no dilation. The arrays have one entry per output, and
/// then a vector's worth of the last.
template <class T>
struct Gathered {
  Listed<T> listed;
  const std::int32_t* offsets = nullptr;
  const T* counts = nullptr;
  const T* divisors = nullptr;
  Index shortest = 0;  ///< Of the counts, and so is `longest`.
  Index longest = 0;
};

template <class T>
using GatherKernel = void (*)(const Gathered<T>&, const Part<T>&);

/// Indices require `Fold::greater_or_nan`. They count the cells of a plane.
template <class T>
GatherKernel<T> gather_kernel(Fold fold, bool with_indices);

/// Contiguous planes, one in each lane. It takes all rows of at least a vector's worth of planes,
/// which have at least a vector's worth of cells.
struct Across {
  static constexpr Index max_width = 240;  ///< Of the input and of the output.
};

template <class T>
using AcrossKernel = void (*)(const Listed<T>&, const Part<T>&);

template <class T>
AcrossKernel<T> across_kernel(Fold fold);

/// Where a window lies.
struct Place {
  Index input = 0;  ///< The offset of its first tap.
  Index output = 0;
  Index position = 0;  ///< Of that tap in its plane.
};

/// Prefetches a tensor in one sequence, which is how main memory is quickest, while windows go back
/// and forth. It counts elements.
struct Cursor {
  Index at = 0;
  Index pace = 0;  ///< For 64 elements of output. With 0, nothing is prefetched.
};

/// Channels-last windows of one shape, with adjacent channels in the lanes.
template <class T>
struct Windows {
  const Listed<T>* listed = nullptr;  ///< Only for its start, and for how it divides.
  Coding coding;
  const void* input = nullptr;
  void* output = nullptr;
  std::int64_t* indices = nullptr;
  Index pitch = 0;     ///< From one input cell to the next.
  Index readable = 0;  ///< A vector that a place does not fill may be loaded whole below this.
  Index channels = 0;  ///< Of each place.
  const Place* places = nullptr;
  Index place_count = 0;
  const std::int32_t* taps = nullptr;  ///< In cells from the first.
  Index tap_count = 0;
  T divisors[3] = {};
};

template <class T>
using ChannelsKernel = void (*)(const Windows<T>&, Cursor&);

/// Null if there is none for a rare fold of that type. Indices are as in `gather_kernel`.
template <class T>
ChannelsKernel<T> channels_kernel(Fold fold, DType dtype, bool with_indices);

/// The maxima of contiguous 8-bit planes, whose columns slide and are not listed.
struct ByteMaxima {
  Listed<float> listed;
  Index kernel = 0;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;    ///< Not negative.
  Index pitch = 0;  ///< Of a padded row: a multiple of `stride`.
  Index batch = 0;  ///< The rows that each buffer holds.

  /// With room for windows and vectors that run on past the last row.
  [[nodiscard]] constexpr Index buffer_size() const {
    return batch * pitch + kernel * dilation + 384;
  }
};

/// `buffers` has room for two. The part has one plane, but its rows run on into the next ones.
void byte_maxima(const ByteMaxima& job, const Part<std::uint8_t>& part, bool is_signed,
                 std::uint8_t* buffers);

/// Sums of 8-bit integers, each `size` long.
struct ByteSums {
  const void* input = nullptr;
  std::int32_t* sums = nullptr;  ///< They wrap around.
  Index count = 0;
  Index size = 0;
  Index step = 0;  ///< Between the terms of a sum. If 1, sums lie `size` apart, and else 1.
  bool is_signed = false;
};

void byte_sums(const ByteSums& job);

/// Reduces each of `count` contiguous planes to one value, with adjacent taps in the lanes.
template <class T>
struct Planes {
  /// The `lanes` of the one cascade that there is a kernel for.
  static constexpr Index cascade_lanes = 32 / sizeof(T);

  const T* input = nullptr;
  T* output = nullptr;
  Index count = 0;
  Index size = 0;  ///< At least `cascade_lanes`, and at least 4.
};

enum class PlaneOrder : std::uint8_t { cascade_sum, four_lane_sum, four_lane_maximum };

template <class T>
using PlanesKernel = void (*)(const Planes<T>&);

template <class T>
PlanesKernel<T> planes_kernel(PlaneOrder order);

/// Sums every cell of channels-last images in `Order::cascade_channels`, with adjacent channels in
/// the lanes.
template <class T>
struct Cascades {
  Coding coding;
  const void* input = nullptr;  ///< The first of the channels, and so is `output`.
  void* output = nullptr;
  Index images = 0;
  Index cells = 0;
  Index pitch = 0;  ///< From one cell to the next, and from one image's output to the next.
  Index channels = 0;
  bool is_four_way = false;
  T divisor = 1;
};

template <class T>
using CascadesKernel = void (*)(const Cascades<T>&);

template <class T>
CascadesKernel<T> cascades_kernel(DType dtype);

/// The pieces of a matrix product.
template <class T>
struct ProductKernels {
  static constexpr Index rows = 6;
  static constexpr Index a_step = 8 * rows;  ///< A whole number of cache lines.

  /// The columns of a panel: a whole number of vectors.
  Index panel;

  /// c[r][j] is the sum over k, in ascending order, of a[k * a_step + r] * b[k][j].
  /// `b` is stored panel by panel, each of `depth` rows. `c` has room for whole vectors.
  void (*multiply)(const T* a, const T* b, Index depth, Index columns, T* c, Index c_step);

  /// Adds the matrix `from` to the matrix `to`.
  void (*add)(const Copy&);

  /// to[j] = phases[j % count][j / count] + bias, for j in [0, size).
  void (*interleave)(const T* phases, Index count, Index phase_step, T bias, T* to, Index size);
};

template <class T>
ProductKernels<T> product_kernels();

/// A cell or a tap, as offsets into two arrays.
struct Pair {
  Index input = 0;
  Index other = 0;  ///< Into the output for a cell, and into the weights for a tap.
};

/// Output cells of a convolution that have the same taps, with adjacent channels in the lanes. Each
/// is its bias plus the sum of its products, by tap and then by input channel.
template <class T>
struct Convolution {
  const T* input = nullptr;  ///< Adjacent channels are adjacent here, and in the next three.
  T* output = nullptr;
  const T* weights = nullptr;  ///< Whole vectors, for each input channel of each tap.
  const T* biases = nullptr;   ///< Whole vectors.
  Index depth = 0;             ///< The input channels, or 0 if each output channel has its own.
  Index channels = 0;          ///< Of the output: at most a panel, if there is a `depth`.
  const Pair* cells = nullptr;
  Index cell_count = 0;
  const Pair* taps = nullptr;
  Index tap_count = 0;
};

template <class T>
using ConvolutionKernel = void (*)(const Convolution<T>&);

template <class T>
ConvolutionKernel<T> convolution_kernel();

}  // namespace poolproof::cpu::simd
