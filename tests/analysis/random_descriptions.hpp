// Seeded random descriptions of back ends.
#pragma once

#include <string>
#include <vector>

#include <poolproof/description.hpp>

#include "analysis/random_layers.hpp"

namespace poolproof::testing {

/// It has every rank and the four layers with a kernel, so that it refuses few layers outright.
inline Target random_back_end(RandomLayers& random) {
  const auto some_of = [&]<class T>(std::vector<T> all) {
    std::erase_if(all, [&](const T& /*entry*/) { return random.one_in(3); });
    return all;
  };
  using Names = std::vector<std::string>;
  for (;;) {
    Description d{
        .operators = some_of(describable_operators()),
        .rounding = some_of(std::vector{Rounding::floor, Rounding::ceil}),
        .last_window = static_cast<LastWindow>(random.between(0, 2)),
        .pads = static_cast<Pads>(random.between(0, 2)),
        .divisors = some_of(std::vector{Counted::input, Counted::padded, Counted::kernel}),
        .dilations = some_of(Names{"AveragePool", "MaxPool", "Conv", "ConvTranspose"}),
        .groups = some_of(Names{"Conv", "ConvTranspose"}),
        .output_padding = random.one_in(2),
        .min_window = random.between(1, 2),
        .pad_any_value = !random.one_in(4),
        .short_outputs = !random.one_in(4)};
    d.operators.insert(d.operators.end(), {"AveragePool", "MaxPool", "Conv", "ConvTranspose"});
    if (const Result<Target> target = described_target(d)) return *target;
  }
}

}  // namespace poolproof::testing
