// Element types as the numbers of ONNX's TensorProto.DataType, both ways.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <poolproof/format.hpp>
#include <poolproof/result.hpp>

namespace poolproof {

[[nodiscard]] constexpr int onnx_type(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return 1;
    case DType::uint8:
      return 2;
    case DType::int8:
      return 3;
    case DType::int64:
      return 7;
    case DType::float16:
      return 10;
    case DType::float64:
      return 11;
    case DType::bfloat16:
      return 16;
  }
  return 0;
}

[[nodiscard]] constexpr Result<DType> dtype_from_onnx(int type) {
  for (const DType dtype : all_dtypes) {
    if (onnx_type(dtype) == type) return dtype;
  }
  return Error::unsupported({"dtype"}, " is ONNX's type ", type, ", for which there are no rules");
}

}  // namespace poolproof

#endif
