/* A converter in C: cc converter.c $(pkg-config --cflags --libs poolproof) */
#include <stdio.h>
#include <stdlib.h>

#include <poolproof/poolproof.h>

static void check(poolproof_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", poolproof_error_message(error));
  poolproof_error_free(error);
  exit(1);
}

/* Prints the nodes that give PyTorch's answers on a target, at every size. */
static void lower(const poolproof_layer* layer, const char* runtime) {
  poolproof_target* target = NULL;
  poolproof_comparison* found = NULL;
  poolproof_rewrite* rewrite = NULL;
  poolproof_range input;
  check(poolproof_range_parse("1x3x?x?", &input));
  check(poolproof_target_parse(runtime, 18, 0, &target));
  check(poolproof_compare(layer, &input, NULL, target, POOLPROOF_FLOAT32, &found));
  printf("%s: %s; it %s\n", runtime, found->verdict, found->condition);
  check(poolproof_rewrite_create(layer, &input, NULL, target, POOLPROOF_FLOAT32, 0, &rewrite));
  for (size_t i = 0; i < rewrite->node_count; ++i) printf("  %s\n", rewrite->nodes[i]->op_type);
  poolproof_rewrite_free(rewrite);
  poolproof_comparison_free(found);
  poolproof_target_free(target);
}

/* Computes the layer with PyTorch's bits, as for folding a constant. */
static void compute(const poolproof_layer* layer) {
  const poolproof_dims shape = {4, {1, 1, 3, 3}};
  const float x[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  float y[4];
  poolproof_plan* plan = NULL;
  check(poolproof_plan_create(layer, &shape, NULL, POOLPROOF_FLOAT32, POOLPROOF_CONTIGUOUS, &plan));
  check(poolproof_pool(plan, x, sizeof x, y, sizeof y, NULL, 0, 1));
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  poolproof_plan_free(plan);
}

int main(void) {
  poolproof_layer* layer = NULL;
  check(poolproof_layer_parse("nn.AvgPool2d(2, ceil_mode=True)", NULL, &layer));
  lower(layer, "onnxruntime@1.23.2");
  lower(layer, "xnnpack");
  compute(layer);
  poolproof_layer_free(layer);
  return 0;
}
