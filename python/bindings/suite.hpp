// What the bindings of the suite and of the benchmark share.
#pragma once

#include <cstring>
#include <exception>
#include <functional>

#include <poolproof/conformance.hpp>

#include "array.hpp"
#include "common.hpp"

namespace poolproof::python {

using Any = nb::typed<nb::object, nb::any>;

/// Carries KeyboardInterrupt and its like past the suite, which would catch a `std::exception`.
struct Interruption {
  std::exception_ptr cause;
};

inline Any array_of(const Tensor& tensor) {
  if (tensor.view().absent()) return nb::none();
  return nb::borrow<Any>(Array::copy_of(tensor, tensor.shape(), tensor.format().layout).object());
}

inline Tensor tensor_of(nb::handle object, std::string_view role) {
  if (object.is_none()) return {};
  const Array array = Array::read(object, role);
  Tensor tensor = Tensor::zeros(array.shape(), array.format()).value();
  if (tensor.size() > 0) {
    std::memcpy(tensor.view().data(), array.view().data(), tensor.size_in_bytes());
  }
  return tensor;
}

inline Promise promise_named(std::string_view text) {
  for (const Promise promise : {Promise::bits, Promise::rounding, Promise::shape}) {
    if (name(promise) == text) return promise;
  }
  raise(Error::invalid({"promise"}, " is '", text, "', but must be bits, rounding or shape"));
}

/// Calls into Python from the library.
template <class Work>
auto carrying_errors(const Work& work) {
  try {
    return work();
  } catch (const nb::python_error&) {
    throw Interruption{std::current_exception()};  // NOLINT(bugprone-std-exception-baseclass)
  }
}

/// Calls into the library, which calls back through `carrying_errors`.
template <class Work>
auto raising_errors(const Work& work) {
  try {
    return work().value();
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.cause);
  }
}

/// It also lets Ctrl-C through while no Python runs.
inline std::function<void(Index, Index)> progress_of(nb::handle progress) {
  return [progress](Index done, Index all) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(done, all);
  };
}

}  // namespace poolproof::python
