// What a runtime knows about its answer besides the geometry.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include <poolproof/cause.hpp>
#include <poolproof/dims.hpp>

namespace poolproof::detail {

/// A set of causes: the quirks that had an effect on one plan.
class CauseSet {
 public:
  constexpr void add(Cause cause, bool applies = true) {
    if (applies) words_[word(cause)] |= bit(cause);
  }
  [[nodiscard]] constexpr bool contains(Cause cause) const {
    return (words_[word(cause)] & bit(cause)) != 0;
  }

  template <class Function>
  constexpr void for_each(const Function& function) const {
    for (std::size_t i = 0; i < word_count; ++i) {
      for (std::uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
        function(static_cast<Cause>(64 * i + static_cast<std::size_t>(std::countr_zero(rest))));
      }
    }
  }

 private:
  static constexpr std::size_t word_count = (cause_count + 63) / 64;

  static constexpr std::size_t word(Cause cause) { return static_cast<std::size_t>(cause) / 64; }
  static constexpr std::uint64_t bit(Cause cause) {
    return std::uint64_t{1} << (static_cast<std::size_t>(cause) % 64);
  }

  std::uint64_t words_[word_count] = {};
};

/// Whoever makes a plan has to say how it is known and how much it promises.
struct Provenance {
  constexpr Provenance(Evidence how_known, Promise promised)
      : evidence(how_known), promise(promised) {}

  Evidence evidence;
  Promise promise;
  Cause doubt = Cause::none;
  Cause stray = Cause::none;  ///< Why outputs past the first image or group hold stray memory.
  CauseSet quirks{};
  int inferred_rank = max_spatial_rank;  ///< Shape inference can lose the axes from here on.
  bool has_shape = true;
  bool extra_axis = false;  ///< The output has one more axis at its end, of size 1.

  /// Keeps the first doubt that applies.
  constexpr void doubt_if(bool applies, Cause cause) {
    if (applies && doubt == Cause::none) doubt = cause;
  }

  constexpr void set_stray(Cause cause) {
    stray = cause;
    quirks.add(cause);
    promise = weaker(promise, Promise::windows);
  }

  /// The target gives wrong values without an error, or crashes.
  constexpr void set_garbage() {
    doubt = Cause::garbage;
    promise = Promise::shape;
  }
};

}  // namespace poolproof::detail
