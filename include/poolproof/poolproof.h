/* poolproof for C99, and for C++ before C++20. Link with `pkg-config --libs poolproof`.
 *
 * A call that can fail returns null, or an error that the caller frees. It then leaves its outputs
 * as they were. No call throws. Each `_free` takes null. What a handle gives out lives as long as
 * the handle does, and a handle needs none of those that it was made from. Any number of threads
 * may use one at once, since none changes.
 *
 * Shapes are in N, C, spatial order, whatever the layout. Names such as "divisor" or "measured" are
 * those of the command's JSON.
 */
#ifndef POOLPROOF_POOLPROOF_H
#define POOLPROOF_POOLPROOF_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size, *-macro-*) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Such as "0.1.0". */
const char* poolproof_version(void);

/* Errors */

typedef struct poolproof_error poolproof_error;

/* One sentence with the attribute or argument at fault, its value and the limit. */
const char* poolproof_error_message(const poolproof_error* error);
/* "invalid", "refused" by the target, "unsupported" by poolproof, or "system". */
const char* poolproof_error_kind(const poolproof_error* error);
const char* poolproof_error_attribute(const poolproof_error* error);
void poolproof_error_free(poolproof_error* error);

/* Shapes and types */

#define POOLPROOF_MAX_RANK 8

/* A shape, or an attribute with a value for each axis. */
typedef struct poolproof_dims {
  int32_t count;
  int64_t values[POOLPROOF_MAX_RANK];
} poolproof_dims;

/* Axis i takes any size from min.values[i] to max.values[i]. */
typedef struct poolproof_range {
  poolproof_dims min;
  poolproof_dims max;
} poolproof_range;

/* These have the values of ONNX's TensorProto.DataType. */
enum {
  POOLPROOF_FLOAT32 = 1,
  POOLPROOF_UINT8 = 2,
  POOLPROOF_INT8 = 3,
  POOLPROOF_INT64 = 7,
  POOLPROOF_FLOAT16 = 10,
  POOLPROOF_FLOAT64 = 11,
  POOLPROOF_BFLOAT16 = 16
};

enum { POOLPROOF_CONTIGUOUS = 0, POOLPROOF_CHANNELS_LAST = 1 };

/* Reads "1x3x?x32..512". */
poolproof_error* poolproof_range_parse(const char* text, poolproof_range* range);
/* A negative size stands for any. */
poolproof_error* poolproof_range_from(const poolproof_dims* shape, poolproof_range* range);

/* Layers */

typedef struct poolproof_layer poolproof_layer;

enum { POOLPROOF_INT = 1, POOLPROOF_INTS = 2, POOLPROOF_REAL = 3, POOLPROOF_TEXT = 4 };

/* `type` says which of the other members has the value. */
typedef struct poolproof_attribute {
  const char* name;
  int32_t type;
  int64_t integer;
  const int64_t* integers;
  size_t count;
  double real;
  const char* text;
} poolproof_attribute;

/* Reads a call such as "nn.MaxPool2d(3, 2)" or "AveragePool(kernel_shape=[3, 3])". `weight` is the
 * shape of a convolution's weight, or null. */
poolproof_error* poolproof_layer_parse(const char* text, const poolproof_dims* weight,
                                       poolproof_layer** layer);
/* `name` is an ONNX operator or a function of torch.nn.functional. The attribute "weight" is the
 * shape of a convolution's weight, and "indices" gives MaxPool its second output. */
poolproof_error* poolproof_layer_create(const char* name, const poolproof_attribute* attributes,
                                        size_t count, poolproof_layer** layer);
/* With every default filled in. */
const char* poolproof_layer_text(const poolproof_layer* layer);
void poolproof_layer_free(poolproof_layer* layer);

/* Targets. A null one is the layer's own framework, except as the one that a layer is compared on
 * or rewritten for. */

typedef struct poolproof_target poolproof_target;

enum { POOLPROOF_OPTIMIZER_OFF = 1 };

/* `text` is a runtime with or without @VERSION; or the name, the .json file or the text of a
 * description. An `opset` of 0 is the default, and `flags` is 0 or POOLPROOF_OPTIMIZER_OFF. */
poolproof_error* poolproof_target_parse(const char* text, int32_t opset, uint32_t flags,
                                        poolproof_target** target);
const char* poolproof_target_text(const poolproof_target* target);
void poolproof_target_free(poolproof_target* target);

/* The least and the greatest output over a range of inputs. */
poolproof_error* poolproof_output_range(const poolproof_layer* layer, const poolproof_range* input,
                                        const poolproof_target* target, int32_t dtype,
                                        poolproof_range* output);

/* Plans: what a target computes for a layer on one shape */

typedef struct poolproof_plan poolproof_plan;

/* Along one axis, an output reads first + j * step for j in [0, count). */
typedef struct poolproof_window {
  int64_t first;
  int64_t count;
  int64_t step;
  int64_t padded_count; /* Also counts the taps in the declared padding. */
} poolproof_window;

poolproof_error* poolproof_plan_create(const poolproof_layer* layer, const poolproof_dims* input,
                                       const poolproof_target* target, int32_t dtype,
                                       int32_t layout, poolproof_plan** plan);
poolproof_error* poolproof_plan_output_shape(const poolproof_plan* plan, poolproof_dims* shape);
/* For a pool. `axis` counts the spatial axes from 0. */
poolproof_error* poolproof_plan_window(const poolproof_plan* plan, int32_t axis, int64_t output,
                                       poolproof_window* window);
/* For an average, at the spatial `position` of an output. */
poolproof_error* poolproof_plan_divisor(const poolproof_plan* plan, const poolproof_dims* position,
                                        int64_t* divisor);
/* Why the target's answer is not certain, or "none". */
const char* poolproof_plan_doubt(const poolproof_plan* plan);
const char* poolproof_plan_evidence(const poolproof_plan* plan);
void poolproof_plan_free(poolproof_plan* plan);

/* The CPU kernels. Each size is in bytes, and must be exactly the plan's. Indices are int64. A
 * buffer that the layer lacks, or an absent bias, is null with size 0. `threads` is at least 1. */

poolproof_error* poolproof_pool(const poolproof_plan* plan, const void* input, size_t input_size,
                                void* output, size_t output_size, int64_t* indices,
                                size_t indices_size, int32_t threads);
poolproof_error* poolproof_unpool(const poolproof_plan* plan, const void* input, size_t input_size,
                                  const int64_t* indices, size_t indices_size, void* output,
                                  size_t output_size, int32_t threads);
poolproof_error* poolproof_conv_transpose(const poolproof_plan* plan, const void* input,
                                          size_t input_size, const void* weight, size_t weight_size,
                                          const void* bias, size_t bias_size, void* output,
                                          size_t output_size, int32_t threads);

/* Comparison, at one size or at every size of a range */

/* Made by poolproof only. Later releases add members at the end. */
typedef struct poolproof_comparison {
  int32_t is_finding;  /* Whether the verdict is worse than "rounding". */
  const char* verdict; /* That of the smallest counterexample, if there is one. */
  const char* cause;
  const char* evidence;
  const char* explanation;       /* The cause in a sentence. */
  const char* condition;         /* The sizes that differ, in words. */
  poolproof_dims counterexample; /* The smallest input with a finding; empty without one. */
} poolproof_comparison;

/* `expected` says whose meaning the layer has, and is mostly null. */
poolproof_error* poolproof_compare(const poolproof_layer* layer, const poolproof_range* input,
                                   const poolproof_target* expected, const poolproof_target* actual,
                                   int32_t dtype, poolproof_comparison** comparison);
void poolproof_comparison_free(poolproof_comparison* comparison);

/* Rewrites: standard ONNX nodes that compute a layer on a target */

enum {
  POOLPROOF_EXACT = 1,         /* Accept only equal bits. */
  POOLPROOF_NO_BIAS = 2,       /* The convolution has none. */
  POOLPROOF_FINITE_INPUTS = 4, /* NaN and infinity may be lost. */
  POOLPROOF_PORTABLE = 8       /* Keep the plain node only if it is right on every release. */
};

/* What to put in a described back end's descriptor. */
typedef struct poolproof_parameters {
  poolproof_dims kernel, strides, dilations, pads_begin, pads_end, output_padding;
  const char* padding;  /* "explicit", "same" or "valid". */
  const char* rounding; /* "floor" or "ceil". */
  const char* divisor;  /* "input", "padded" or "kernel". */
  int64_t groups;
} poolproof_parameters;

/* The next three are made by poolproof only. Later releases add members at their ends. */

typedef struct poolproof_node {
  const char* op_type;
  const char* domain; /* Empty for ONNX's own. */
  const char* const* inputs;
  size_t input_count;
  const char* const* outputs;
  size_t output_count;
  const poolproof_attribute* attributes;
  size_t attribute_count;
  const poolproof_parameters* parameters; /* Null but for a layer on a described back end. */
  int32_t is_folded; /* It reads only the weight or the bias, and can be computed ahead. */
} poolproof_node;

typedef struct poolproof_constant {
  const char* name;
  int32_t dtype;
  poolproof_dims shape;
  const int64_t* integers; /* Null for a floating-point type. */
  const double* reals;     /* Null for an integer type. */
  size_t count;
} poolproof_constant;

/* Its inputs are "X", and "W", "B" or "I" where the layer has them. Its outputs are "Y", and
 * "Indices" likewise. Other names are unique only within it. */
typedef struct poolproof_rewrite {
  int32_t needed; /* 0 if the plain node is right. The nodes compute the layer either way. */
  const char* name;
  const char* description;
  const char* exactness;
  const char* text;                   /* A listing for people. */
  const poolproof_node* const* nodes; /* In an order in which they can run. */
  size_t node_count;
  const poolproof_constant* const* constants;
  size_t constant_count;
} poolproof_rewrite;

/* `expected` is as for poolproof_compare. Without a rewrite, the error is "unsupported". */
poolproof_error* poolproof_rewrite_create(const poolproof_layer* layer,
                                          const poolproof_range* input,
                                          const poolproof_target* expected,
                                          const poolproof_target* target, int32_t dtype,
                                          uint32_t flags, poolproof_rewrite** rewrite);
void poolproof_rewrite_free(poolproof_rewrite* rewrite);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size, *-macro-*) */
#endif
