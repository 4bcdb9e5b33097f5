/* The C API, as release 0.2 offers it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <poolproof/poolproof.h>

#define HOLDS(condition) holds((condition), #condition)
#define WORKS(call) HOLDS((call) == NULL)
#define IS(text, wanted) HOLDS(strcmp(text, wanted) == 0)

static void holds(int condition, const char* text) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", text);
  exit(1);
}

static void plans(const poolproof_layer* layer) {
  const poolproof_dims shape = {3, {1, 1, 3}};
  const poolproof_dims last = {1, {1}};
  const float x[3] = {1, 3, 5};
  float y[2];
  poolproof_plan* plan = NULL;
  poolproof_dims output;
  poolproof_window window;
  int64_t divisor = 0;
  WORKS(poolproof_plan_create(layer, &shape, NULL, POOLPROOF_FLOAT32, POOLPROOF_CONTIGUOUS, &plan));
  WORKS(poolproof_plan_output_shape(plan, &output));
  HOLDS(output.count == 3 && output.values[2] == 2);
  WORKS(poolproof_plan_window(plan, 0, 1, &window));
  HOLDS(window.first == 2 && window.count == 1 && window.step == 1 && window.padded_count == 1);
  WORKS(poolproof_plan_divisor(plan, &last, &divisor));
  HOLDS(divisor == 1);
  IS(poolproof_plan_doubt(plan), "none");
  IS(poolproof_plan_evidence(plan), "measured");
  WORKS(poolproof_pool(plan, x, sizeof x, y, sizeof y, NULL, 0, 1));
  HOLDS(y[0] == 2 && y[1] == 5);
  poolproof_plan_free(plan);
}

static void upsampling(void) {
  const poolproof_dims shape = {3, {1, 1, 1}};
  const poolproof_dims weight_shape = {3, {1, 1, 2}};
  const float x = 2;
  const float weight[2] = {3, 4};
  const int64_t index = 1;
  float y[2];
  const char* const texts[2] = {"ConvTranspose(strides=[2])", "max_unpool1d(2)"};
  for (int i = 0; i < 2; ++i) {
    poolproof_layer* layer = NULL;
    poolproof_plan* plan = NULL;
    WORKS(poolproof_layer_parse(texts[i], i == 0 ? &weight_shape : NULL, &layer));
    WORKS(
        poolproof_plan_create(layer, &shape, NULL, POOLPROOF_FLOAT32, POOLPROOF_CONTIGUOUS, &plan));
    if (i == 0) WORKS(poolproof_conv_transpose(plan, &x, 4, weight, 8, NULL, 0, y, 8, 1));
    if (i == 1) WORKS(poolproof_unpool(plan, &x, 4, &index, 8, y, 8, 1));
    HOLDS(y[1] == (i == 0 ? 8 : 2));
    poolproof_plan_free(plan);
    poolproof_layer_free(layer);
  }
}

static void answers(const poolproof_layer* layer) {
  const poolproof_dims any = {3, {1, 1, -1}};
  poolproof_target* target = NULL;
  poolproof_comparison* found = NULL;
  poolproof_rewrite* rewrite = NULL;
  poolproof_range input;
  poolproof_range output;
  WORKS(poolproof_target_parse("onnxruntime@1.23.2", 18, POOLPROOF_OPTIMIZER_OFF, &target));
  HOLDS(strstr(poolproof_target_text(target), "1.23.2") != NULL);
  WORKS(poolproof_range_from(&any, &input));
  WORKS(poolproof_compare(layer, &input, NULL, target, POOLPROOF_FLOAT32, &found));
  HOLDS(found->is_finding && found->counterexample.values[2] % 2 == 1);
  IS(found->verdict, "divisor");
  IS(found->cause, "whole_kernel_divisor");
  IS(found->evidence, "measured");
  HOLDS(strlen(found->explanation) > 0 && strlen(found->condition) > 0);
  poolproof_comparison_free(found);
  poolproof_target_free(target);

  WORKS(poolproof_range_parse("1x1x5", &input));
  WORKS(poolproof_output_range(layer, &input, NULL, POOLPROOF_FLOAT32, &output));
  HOLDS(output.min.values[2] == 3 && output.max.values[2] == 3);
  WORKS(poolproof_target_parse("onednn", 0, 0, &target));
  WORKS(poolproof_rewrite_create(layer, &input, NULL, target, POOLPROOF_FLOAT32,
                                 POOLPROOF_NO_BIAS | POOLPROOF_FINITE_INPUTS, &rewrite));
  HOLDS(rewrite->needed && rewrite->node_count == 1 && rewrite->constant_count == 0);
  HOLDS(*rewrite->name && *rewrite->description && *rewrite->exactness && *rewrite->text);
  const poolproof_node* node = rewrite->nodes[0];
  IS(node->op_type, "AveragePool");
  IS(node->inputs[0], "X");
  IS(node->outputs[0], "Y");
  HOLDS(node->attribute_count > 0 && !node->is_folded && node->parameters->pads_end.values[0] == 1);
  IS(node->parameters->divisor, "input");
  IS(node->parameters->rounding, "floor");
  IS(node->parameters->padding, "explicit");
  poolproof_rewrite_free(rewrite);
  poolproof_target_free(target);
}

int main(void) {
  const int64_t kernel[1] = {2};
  const poolproof_attribute attributes[2] = {
      {.name = "kernel_size", .type = POOLPROOF_INTS, .integers = kernel, .count = 1},
      {.name = "ceil_mode", .type = POOLPROOF_INT, .integer = 1}};
  poolproof_layer* layer = NULL;
  poolproof_error* error =
      poolproof_layer_parse("avg_pool1d(kernel_size=2, strid=1)", NULL, &layer);
  IS(poolproof_error_kind(error), "invalid");
  HOLDS(strstr(poolproof_error_message(error), "strid") && poolproof_error_attribute(error));
  poolproof_error_free(error);
  WORKS(poolproof_layer_create("avg_pool1d", attributes, 2, &layer));
  HOLDS(strstr(poolproof_layer_text(layer), "ceil_mode=True") && *poolproof_version());
  plans(layer);
  answers(layer);
  upsampling();
  poolproof_layer_free(layer);
  return 0;
}
