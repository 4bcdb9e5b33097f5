#include "support/budget.hpp"

#include <algorithm>
#include <cmath>

#include <sys/resource.h>
#include <unistd.h>

#include "support/values.hpp"

namespace poolproof::support {
namespace {

constexpr double mebibyte = 1 << 20;
constexpr double most_bytes = 32 * 1024 * mebibyte;
constexpr double most_taps = 1e12;

double elements(const Shape& shape) { return static_cast<double>(element_count(shape)); }

/// The least of our own limit, the machine's memory and the process's limits.
double usable_bytes() {
  double bytes = std::min(most_bytes, static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                          static_cast<double>(sysconf(_SC_PAGESIZE)));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

}  // namespace

double tap_count(const Plan& plan) {
  const Shape input = plan.input_shape();
  const Shape output = plan.output_shape();
  if (plan.operation() == Operation::max_unpool) return elements(input);
  double taps = elements(output);
  if (is_convolution(plan.operation()))
    return taps * elements(plan.weight_shape()) / static_cast<double>(plan.output_channels());
  for (int i = 0; i < plan.spatial_rank(); ++i) {
    const int a = input.size() - plan.spatial_rank() + i;
    const Index longest =
        plan.is_adaptive() ? input[a] / std::max<Index>(output[a], 1) + 2 : plan.kernel()[i];
    taps *= static_cast<double>(std::min(longest, input[a]));
  }
  return taps;
}

double byte_count(const Plan& plan) {
  const double outputs = elements(plan.output_shape());
  const double weights = plan.weight_shape().empty() ? 0 : elements(plan.weight_shape());
  const double values = elements(plan.input_shape()) + weights + outputs;
  const double indices = plan.operation() == Operation::max_unpool ? elements(plan.input_shape())
                         : plan.has_indices()                      ? outputs
                                                                   : 0;
  return values * static_cast<double>(element_size(plan.format().dtype)) + indices * sizeof(Index);
}

Status check_affordable(const Plan& plan, int copies) {
  const double bytes = byte_count(plan) * copies;
  const double usable = usable_bytes();
  if (bytes > usable) {
    return Error::unsupported(
        {"input"}, " ", plan.input_shape(), " and output ", plan.output_shape(), " need ",
        support::number_text(std::ceil(bytes / mebibyte)), " MiB of memory, but the limit here is ",
        support::number_text(std::floor(usable / mebibyte)), " MiB");
  }
  if (!plan.has_values() || tap_count(plan) <= most_taps) return {};
  return Error::unsupported({"layer"}, " reads up to ", support::number_text(tap_count(plan)),
                            " taps on this input, but the limit is ",
                            support::number_text(most_taps));
}

}  // namespace poolproof::support
