// A tagged union of trivially copyable types. With a `std::variant` of every operator's attributes,
// the rules take half as long again to include.
#pragma once

#include <cstddef>
#include <type_traits>

namespace poolproof::detail {

template <class... Types>
union Alternatives {};

template <class First, class... Rest>
union Alternatives<First, Rest...> {
  First first;
  Alternatives<Rest...> rest;

  constexpr explicit Alternatives(const First& value) : first(value) {}
  template <class Other>
  constexpr explicit Alternatives(const Other& value) : rest(value) {}

  template <class Self, class Visitor>
  static constexpr decltype(auto) visit(Self& self, std::size_t index, Visitor& visitor) {
    if constexpr (sizeof...(Rest) > 0) {
      if (index > 0) return Alternatives<Rest...>::visit(self.rest, index - 1, visitor);
    }
    return visitor(self.first);
  }

  template <class T>
  [[nodiscard]] constexpr const T& get() const {
    if constexpr (std::is_same_v<T, First>) {
      return first;
    } else {
      return rest.template get<T>();
    }
  }
};

template <class... Types>
class OneOf {
 public:
  template <class T>
  constexpr explicit OneOf(const T& value) : held_(value), index_(index_of<T>()) {}

  template <class T>
  [[nodiscard]] constexpr bool holds() const {
    return index_ == index_of<T>();
  }

  /// Requires holds<T>().
  template <class T>
  [[nodiscard]] constexpr const T& get() const {
    return held_.template get<T>();
  }

  template <class Visitor>
  constexpr decltype(auto) visit(Visitor&& visitor) const {
    return Alternatives<Types...>::visit(held_, index_, visitor);
  }
  template <class Visitor>
  constexpr decltype(auto) visit(Visitor&& visitor) {
    return Alternatives<Types...>::visit(held_, index_, visitor);
  }

 private:
  template <class T>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((!std::is_same_v<T, Types> && ++index > 0) && ...));
    return index;
  }

  Alternatives<Types...> held_;
  std::size_t index_;
};

}  // namespace poolproof::detail
