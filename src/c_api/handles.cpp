#include "c_api/handles.hpp"

#include <new>

#include <poolproof/onnx_types.hpp>

namespace poolproof::c_api {
namespace {

// Both texts are short enough to need no memory of their own.
// NOLINTNEXTLINE(*-avoid-non-const-global-variables, *-throwing-static-initialization)
poolproof_error out_of_memory{"out of memory", "", ErrorKind::system};

}  // namespace

poolproof_error* current_error() noexcept {
  try {
    try {
      throw;
    } catch (const BadResult& bad) {
      const Error& error = bad.error();
      return new poolproof_error{std::string(error.message()), std::string(error.attribute()),
                                 error.kind()};
    } catch (const std::bad_alloc&) {
      return &out_of_memory;
    } catch (const std::exception& error) {
      return new poolproof_error{error.what(), "", ErrorKind::system};
    }
  } catch (...) {
    return &out_of_memory;
  }
}

Dims read_dims(const poolproof_dims* dims, std::string_view argument) {
  const poolproof_dims& given = required(dims, argument);
  if (given.count < 0 || given.count > POOLPROOF_MAX_RANK)
    fail(argument, " has the count ", given.count, ", but must have 0 to ", POOLPROOF_MAX_RANK);
  Dims read;
  for (int i = 0; i < given.count; ++i) read.push_back(given.values[i]);
  return read;
}

ShapeRange read_range(const poolproof_range* range, std::string_view argument) {
  return {read_dims(&required(range, argument).min, argument), read_dims(&range->max, argument)};
}

DType read_dtype(std::int32_t dtype) { return dtype_from_onnx(dtype).value(); }

void check_flags(std::uint32_t flags, std::uint32_t known) {
  if ((flags & ~known) != 0) fail("flags", " has the unknown bits ", Index{flags & ~known});
}

poolproof_dims to_c(const Dims& dims) {
  static_assert(POOLPROOF_MAX_RANK == Dims::capacity);
  poolproof_dims written{dims.size(), {}};
  for (int i = 0; i < dims.size(); ++i) written.values[i] = dims[i];
  return written;
}

}  // namespace poolproof::c_api

const char* poolproof_error_message(const poolproof_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

const char* poolproof_error_kind(const poolproof_error* error) {
  return error != nullptr ? poolproof::c_api::c_name(error->kind) : "";
}

const char* poolproof_error_attribute(const poolproof_error* error) {
  return error != nullptr ? error->attribute.c_str() : "";
}

void poolproof_error_free(poolproof_error* error) {
  if (error != &poolproof::c_api::out_of_memory) delete error;
}
