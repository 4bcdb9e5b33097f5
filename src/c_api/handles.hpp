// What the handles hold, and the boundary at which arguments are checked and exceptions stop.
#pragma once

#include <string>
#include <string_view>

#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/poolproof.h>
#include <poolproof/target.hpp>

// NOLINTBEGIN(readability-identifier-naming): the names are the C API's.
struct poolproof_error {
  std::string message;
  std::string attribute;
  poolproof::ErrorKind kind;
};

struct poolproof_layer {
  poolproof::Layer layer;
  std::string text;
};

struct poolproof_target {
  poolproof::Target target;
  std::string text;
};

struct poolproof_plan {
  poolproof::Plan plan;
};
// NOLINTEND(readability-identifier-naming)

namespace poolproof::c_api {

/// The exception that is being handled. It is never null.
poolproof_error* current_error() noexcept;

/// Runs `work`, which reports a failure by throwing, as `Result::value` does.
template <class Work>
poolproof_error* guarded(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class... Parts>
[[noreturn]] void fail(std::string_view argument, const Parts&... parts) {
  throw BadResult(Error::invalid({argument}, parts...));
}

template <class T>
T& required(T* pointer, std::string_view argument) {
  if (pointer == nullptr) fail(argument, " is null");
  return *pointer;
}

Dims read_dims(const poolproof_dims* dims, std::string_view argument);
ShapeRange read_range(const poolproof_range* range, std::string_view argument);
DType read_dtype(std::int32_t dtype);
void check_flags(std::uint32_t flags, std::uint32_t known);
poolproof_dims to_c(const Dims& dims);

/// The library's names are literals, so each ends in a null.
template <class Enum>
const char* c_name(Enum value) {
  return name(value).data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

}  // namespace poolproof::c_api
