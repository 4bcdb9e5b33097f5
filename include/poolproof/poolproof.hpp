// All of poolproof that lives in headers, and the declarations of the CPU kernels.
//
// For shapes alone, <poolproof/rules.hpp> compiles much faster.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <poolproof/attributes.hpp>
#include <poolproof/baseline.hpp>
#include <poolproof/compare.hpp>
#include <poolproof/counterexample.hpp>
#include <poolproof/cpu.hpp>
#include <poolproof/every_size.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/rewrite.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/tensor.hpp>
#include <poolproof/text.hpp>
#include <poolproof/version.hpp>
#include <poolproof/view.hpp>

#if __has_include(<Eigen/Core>) || __has_include(<eigen3/Eigen/Core>)
#include <poolproof/diff.hpp>
#include <poolproof/reference.hpp>
#endif

#endif
