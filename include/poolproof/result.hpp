// Errors as values. Everything here works in constant expressions and without exceptions.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include <poolproof/cause.hpp>
#include <poolproof/core/fixed_text.hpp>

namespace poolproof {

/// What went wrong, in the broadest terms.
enum class ErrorKind : std::uint8_t {
  invalid,      ///< The input is malformed under any convention: stride 0, a wrong buffer size.
  refused,      ///< The target does not accept it, though another convention may.
  unsupported,  ///< It is past poolproof's limits, or there are no values to compute.
  system,       ///< Memory, a file or a device failed.
};

/// The enumerator's spelling, such as "refused".
[[nodiscard]] constexpr std::string_view name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid:
      return "invalid";
    case ErrorKind::refused:
      return "refused";
    case ErrorKind::unsupported:
      return "unsupported";
    case ErrorKind::system:
      return "system";
  }
  return {};
}

/// Why a call failed. A trivially copyable value that owns its text.
class Error {
 public:
  /// Joins `parts`, which are strings, integers and `Dims`, into the message.
  template <class... Parts>
  constexpr Error(ErrorKind kind, Cause cause, std::string_view attribute, const Parts&... parts)
      : kind_(kind), cause_(cause) {
    attribute_.append(attribute);
    (message_.append(parts), ...);
  }

  /// @name An error whose message starts with its attribute: `invalid({"stride", 0}, " is ", 0)`
  /// @{
  template <class... Parts>
  [[nodiscard]] static constexpr Error invalid(detail::Attribute attribute, const Parts&... parts) {
    return {ErrorKind::invalid, Cause::none, attribute.name, attribute, parts...};
  }
  template <class... Parts>
  [[nodiscard]] static constexpr Error unsupported(detail::Attribute attribute,
                                                   const Parts&... parts) {
    return {ErrorKind::unsupported, Cause::none, attribute.name, attribute, parts...};
  }
  /// @}

  [[nodiscard]] constexpr ErrorKind kind() const { return kind_; }

  /// For a refusal, the difference between conventions behind it; otherwise `Cause::none`.
  [[nodiscard]] constexpr Cause cause() const { return cause_; }

  /// The attribute or argument at fault, in its framework's spelling.
  [[nodiscard]] constexpr std::string_view attribute() const { return attribute_.view(); }

  /// One sentence with the attribute, its value and the limit. It lives as long as this error.
  [[nodiscard]] constexpr std::string_view message() const { return message_.view(); }

 private:
  ErrorKind kind_;
  Cause cause_;
  detail::FixedText<32> attribute_;
  detail::FixedText<320> message_;
};

/// Thrown when the value of a failed `Result` is read, and by nothing else.
class BadResult : public std::exception {
 public:
  explicit BadResult(const Error& error) : error_(error) {
    error.message().copy(text_, sizeof(text_) - 1);
  }
  [[nodiscard]] const Error& error() const noexcept { return error_; }
  [[nodiscard]] const char* what() const noexcept override { return text_; }

 private:
  Error error_;
  char text_[sizeof(Error)] = {};
};

namespace detail {

/// Not constexpr, so its name shows in the diagnostic when a constant expression gets here.
[[noreturn]] inline void result_holds_an_error([[maybe_unused]] const Error& error) {
#if defined(__cpp_exceptions)
  throw BadResult(error);
#else
  std::abort();
#endif
}

}  // namespace detail

/// A value, or the error that prevented it.
///
/// Reading the value of a failed result throws `BadResult`. In a constant expression it fails to
/// compile, and without exceptions it aborts, so test the result first. As with `std::optional`,
/// references into a temporary result end with it: name the result before you loop over its parts.
template <class T>
class [[nodiscard]] Result {
 public:
  constexpr Result(const T& value) : state_(std::in_place_index<0>, value) {}
  constexpr Result(T&& value) : state_(std::in_place_index<0>, std::move(value)) {}
  constexpr Result(const Error& error) : state_(std::in_place_index<1>, error) {}

  [[nodiscard]] constexpr bool ok() const { return state_.index() == 0; }
  constexpr explicit operator bool() const { return ok(); }

  /// Requires !ok().
  [[nodiscard]] constexpr const Error& error() const { return std::get<1>(state_); }

  [[nodiscard]] constexpr const T& value() const& { return checked(*this); }
  [[nodiscard]] constexpr T& value() & { return checked(*this); }
  [[nodiscard]] constexpr T value() && { return std::move(checked(*this)); }

  constexpr const T& operator*() const& { return value(); }
  constexpr T& operator*() & { return value(); }
  constexpr T operator*() && { return std::move(value()); }
  constexpr const T* operator->() const { return &value(); }
  constexpr T* operator->() { return &value(); }

 private:
  template <class Self>
  static constexpr auto& checked(Self& self) {
    if (!self.ok()) detail::result_holds_an_error(self.error());
    return std::get<0>(self.state_);
  }

  std::variant<T, Error> state_;
};

/// Success, or an error.
template <>
class [[nodiscard]] Result<void> {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): `return {}` would then clear the error's room.
  constexpr Result() : error_(std::nullopt) {}
  constexpr Result(const Error& error) : error_(error) {}

  [[nodiscard]] constexpr bool ok() const { return !error_.has_value(); }
  constexpr explicit operator bool() const { return ok(); }

  /// Requires !ok().
  [[nodiscard]] constexpr const Error& error() const { return error_.value(); }

  /// Throws `BadResult` on failure.
  constexpr void value() const {
    if (error_) detail::result_holds_an_error(*error_);
  }

 private:
  std::optional<Error> error_;
};

/// The result of a call that has no value to return.
using Status = Result<void>;

namespace detail {

// These three start the message with the attribute: invalid({"stride", 0}, " is ", 0, ...).

template <class... Parts>
constexpr Error invalid(Attribute attribute, const Parts&... parts) {
  return Error::invalid(attribute, parts...);
}

template <class... Parts>
constexpr Error unsupported(Attribute attribute, const Parts&... parts) {
  return Error::unsupported(attribute, parts...);
}

template <class... Parts>
constexpr Error refused(Cause cause, Attribute attribute, const Parts&... parts) {
  return {ErrorKind::refused, cause, attribute.name, attribute, parts...};
}

}  // namespace detail
}  // namespace poolproof

/// Private to poolproof: returns the error of a failed result from the enclosing function.
#define POOLPROOF_TRY(...)                                                                       \
  do {                                                                                           \
    if (const auto& poolproof_try = (__VA_ARGS__); !poolproof_try) return poolproof_try.error(); \
  } while (false)

#endif
