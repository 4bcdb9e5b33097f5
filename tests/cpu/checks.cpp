#include "checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <sstream>

#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>

namespace poolproof::testing {
namespace {

constexpr std::byte pattern{0x5A};

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t bytes_of(ConstView view) {
  return static_cast<std::size_t>(view.size() * element_size(view.dtype()));
}

template <class T>
T draw_float(Values values, Random& random) {
  using Limits = std::numeric_limits<T>;
  const auto from = [](double value) {
    return static_cast<T>(static_cast<detail::Wide<T>>(value));
  };
  const double fraction = static_cast<double>(random.bits() >> 11) * 0x1p-52 - 1;
  if (values == Values::integers_and_infinities && random.one_in(200)) return Limits::infinity();
  if (values >= Values::small_integers) return from(static_cast<double>(random.between(-4, 4)));
  if (values == Values::zeros) return from(random.pick({0.0, -0.0, -1.0}));
  if (values == Values::tiny) return from(4 * fraction * static_cast<double>(Limits::denorm_min()));
  if (values == Values::mostly_special) {
    const T rare = random.pick({Limits::quiet_NaN(), Limits::lowest(), from(-1), from(0)});
    return random.one_in(4) ? rare : random.pick({from(-0.0), -Limits::infinity()});
  }
  if (values == Values::some_special && random.one_in(25)) {
    return random.pick({Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(),
                        Limits::lowest(), Limits::denorm_min(), from(-0.0)});
  }
  return from(fraction * random.pick({0.01, 1.0, 30.0}));
}

/// What is wrong with the output of one instruction set, or "".
std::string fault(const Status& status, const Guarded& expected, const Guarded& actual) {
  std::string text =
      status ? difference(expected.view(), actual.view()) : std::string(status.error().message());
  if (!actual.margin_is_intact()) text += " It wrote outside the tensor.";
  return text.empty() ? text : std::string(cpu::instruction_set()) + ": " + text;
}

}  // namespace

Guarded::Guarded(Index size, DType dtype, bool at_end) {
  const std::size_t page = page_size();
  const auto bytes = static_cast<std::size_t>(size * element_size(dtype));
  length_ = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, length_ + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  pages_ = static_cast<std::byte*>(mapping) + page;
  if (length_ > 0 && mprotect(pages_, length_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  view_ = {at_end ? pages_ + (length_ - bytes) : pages_, size, dtype};
}

Guarded::~Guarded() { munmap(pages_ - page_size(), length_ + 2 * page_size()); }

void Guarded::spoil() const { std::fill_n(pages_, length_, pattern); }

bool Guarded::margin_is_intact() const {
  const std::byte* margin = view_.data() == pages_ ? pages_ + bytes_of(view_) : pages_;
  return std::all_of(margin, margin + (length_ - bytes_of(view_)),
                     [](std::byte value) { return value == pattern; });
}

void fill(View tensor, Values values, Random& random) {
  detail::with_element_type(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    for (T* at = tensor.as<T>(); at != tensor.as<T>() + tensor.size(); ++at) {
      if (values == Values::any_bits) {
        const std::uint64_t bits = random.bits();
        std::memcpy(static_cast<void*>(at), &bits, sizeof(T));
      } else if constexpr (std::is_integral_v<T>) {
        const bool lowest = values == Values::mostly_special && !random.one_in(8);
        *at = lowest ? std::numeric_limits<T>::lowest() : static_cast<T>(random.between(-9, 9));
      } else {
        *at = draw_float<T>(values, random);
      }
    }
    if (values == Values::one_nan && tensor.size() > 0) {
      tensor.as<T>()[random.between(0, tensor.size() - 1)] = std::numeric_limits<T>::quiet_NaN();
    }
  });
}

std::string difference(ConstView expected, ConstView actual) {
  return detail::with_element_type(expected.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* wanted = expected.as<T>();
    const T* found = actual.as<T>();
    for (Index i = 0; i < expected.size(); ++i) {
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it is the bits that matter.
      if (std::memcmp(wanted + i, found + i, sizeof(T)) == 0) continue;
      const auto a = static_cast<double>(wanted[i]);
      const auto b = static_cast<double>(found[i]);
      if (std::isnan(a) && std::isnan(b)) continue;
      std::ostringstream text;
      text.precision(17);
      text << name(expected.dtype()) << " element " << i << " is " << b << ", not " << a;
      return text.str();
    }
    return std::string();
  });
}

void for_each_instruction_set(const std::function<void()>& function) {
  static const std::int64_t supported = hwy::SupportedTargets();
  std::string_view previous;
  // Lower bits are better targets, so each round takes the best one away.
  for (std::int64_t left = supported; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    if (cpu::instruction_set() != previous) function();
    previous = cpu::instruction_set();
  }
  hwy::SetSupportedTargetsForTest(0);
}

std::string pool_mismatch(const Plan& plan, Values values, Random& random, int threads) {
  const DType dtype = plan.format().dtype;
  const Index size = element_count(plan.output_shape());
  const bool with_indices = plan.has_indices() && !random.one_in(8);
  const Guarded input(element_count(plan.input_shape()), dtype, random.one_in(2));
  const Guarded expected(size, dtype);
  const Guarded actual(size, dtype, random.one_in(2));
  const Guarded expected_indices(with_indices ? size : 0, DType::int64);
  const Guarded indices(with_indices ? size : 0, DType::int64);
  input.spoil();
  fill(input.view(), values, random);
  reference_pool(plan, input.view(), expected.view(),
                 with_indices ? expected_indices.view() : View());
  std::string found;
  for_each_instruction_set([&] {
    actual.spoil();
    indices.spoil();
    const Status status = cpu::pool(plan, input.view(), actual.view(),
                                    with_indices ? indices.view() : View(), {threads});
    if (found.empty()) found = fault(status, expected, actual);
    if (found.empty()) found = fault(status, expected_indices, indices);
  });
  return found;
}

std::string conv_transpose_mismatch(const Plan& plan, Values values, Random& random, int threads) {
  const DType dtype = plan.format().dtype;
  const Index size = element_count(plan.output_shape());
  const Guarded input(element_count(plan.input_shape()), dtype, random.one_in(2));
  const Guarded weight(element_count(plan.weight_shape()), dtype, random.one_in(2));
  const Guarded biases(plan.output_shape()[1], dtype);
  const Guarded expected(size, dtype);
  const Guarded actual(size, dtype, random.one_in(2));
  for (const Guarded* tensor : {&input, &weight, &biases}) fill(tensor->view(), values, random);
  const View bias = random.one_in(2) ? biases.view() : View();
  reference_conv_transpose(plan, input.view(), weight.view(), bias, expected.view());
  std::string found;
  for_each_instruction_set([&] {
    actual.spoil();
    const Status status =
        cpu::conv_transpose(plan, input.view(), weight.view(), bias, actual.view(), {threads});
    if (found.empty()) found = fault(status, expected, actual);
  });
  return found;
}

void reference_pool(const Plan& plan, ConstView input, View output, View indices) {
  reference::pool(plan, input, output, indices).value();
}

void reference_conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                              View output) {
  reference::conv_transpose(plan, input, weight, bias, output).value();
}

}  // namespace poolproof::testing
