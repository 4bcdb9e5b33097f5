// Each public header has its contents only under C++20, so that an older standard gets one error.
#pragma once

#if __cplusplus >= 202002L
#define POOLPROOF_HAS_CXX20
#else
#error "poolproof's C++ headers need C++20. From older C++, use the C API: <poolproof/poolproof.h>"
#endif
