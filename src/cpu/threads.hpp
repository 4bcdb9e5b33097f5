// Shares work among threads. Workers run it under the default floating-point state.
#pragma once

#include <functional>

#include <poolproof/dims.hpp>

namespace poolproof::cpu {

/// Does the items [first, last), and returns false if it had no memory for that.
using Work = std::function<bool(Index first, Index last)>;

/// How many of `threads` are worth waking for work that takes about as long as reading `bytes`.
int useful_threads(int threads, double bytes);

/// Does the items [0, count) on at most `threads` threads, the caller's included, in ranges that
/// start at multiples of `grain`. Returns whether every range succeeded. If one raises the
/// floating-point invalid flag, so does this.
[[nodiscard]] bool share_work(Index count, Index grain, int threads, const Work& work);

}  // namespace poolproof::cpu
