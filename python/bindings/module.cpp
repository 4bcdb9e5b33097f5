// The extension module poolproof._core.

#include <exception>

#include <poolproof/version.hpp>

#include "common.hpp"

// Each NAME is a function `void bind_NAME(nb::module_&)`. A class comes before what mentions it.
#define POOLPROOF_BINDINGS(BIND) \
  BIND(layers)                   \
  BIND(plans)                    \
  BIND(kernels)                  \
  BIND(rewrite)                  \
  BIND(every_size)               \
  BIND(diff)                     \
  BIND(conformance)              \
  BIND(bench)                    \
  /* End of the list. */

namespace poolproof::python {

#define POOLPROOF_DECLARE(NAME) void bind_##NAME(nb::module_& module);
POOLPROOF_BINDINGS(POOLPROOF_DECLARE)

namespace {

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const BadResult& bad) {
    constexpr const char* kinds[] = {"invalid", "refused", "unsupported", "system"};
    const Error& error = bad.error();
    const nb::object type = nb::module_::import_("poolproof._error").attr("Error");
    const nb::object raised = type(text_of(error.message()), kinds[static_cast<int>(error.kind())],
                                   error.cause(), text_of(error.attribute()));
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace poolproof::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace poolproof::python;
  module.doc() = "The C++ library. Private: use the names in poolproof.";
  module.attr("version") = poolproof::library_version;
  // Objects that another library holds until exit, as PyTorch's operator registry does, are no
  // leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
#define POOLPROOF_CALL(NAME) bind_##NAME(module);
  POOLPROOF_BINDINGS(POOLPROOF_CALL)
}
