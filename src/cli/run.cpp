// `poolproof run`: computes what a target computes.
#include <filesystem>
#include <memory>
#include <utility>

#include <poolproof/attributes.hpp>
#include <poolproof/cpu.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/reference.hpp>
#include <poolproof/text.hpp>

#include "cli/command.hpp"
#include "cli/cuda_backend.hpp"
#include "cli/layer_options.hpp"
#include "cli/operand.hpp"
#include "cli/run_output.hpp"
#include "cli/terminal.hpp"
#include "support/budget.hpp"
#include "support/npy.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  LayerOptions layer;
  TargetOptions targets;
  std::optional<std::string> bias;
  std::optional<std::string> as;
  std::optional<std::string> out;
  std::optional<std::string> indices;
  std::string backend = "cpu";
  int threads = 1;
  bool json = false;
};

struct Operands {
  Operand input;
  std::optional<Operand> weight{};
  std::optional<Operand> bias{};
  std::optional<Operand> indices{};
};

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code failed;
  if (std::filesystem::equivalent(a, b, failed)) return true;
  const auto resolved = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, failed), failed);
  };
  return resolved(a) == resolved(b) && !failed;
}

/// No output may take the place of an input, or of the other output.
Status check_paths(const Options& o) {
  const std::pair<std::string_view, std::optional<std::string>> paths[] = {
      {"--out", o.out},
      {"--indices", o.indices},
      {"--input", o.layer.input},
      {"--weight", o.layer.weight},
      {"--bias", o.bias}};
  for (const auto* written : {&paths[0], &paths[1]}) {
    for (const auto* other = written + 1; other != std::end(paths); ++other) {
      if (written->second && other->second && same_file(*written->second, *other->second)) {
        return Error::invalid({written->first}, " names the same file as ", other->first);
      }
    }
  }
  return {};
}

Status read_optional(std::string_view role, const std::optional<std::string>& text,
                     std::optional<Operand>& operand) {
  if (!text) return {};
  Result<Operand> read = Operand::read(role, *text);
  POOLPROOF_TRY(read);
  operand = *std::move(read);
  return {};
}

Result<Operands> read_operands(const Options& o) {
  Result<Operand> input = Operand::read("input", o.layer.input);
  POOLPROOF_TRY(input);
  Operands operands{*std::move(input)};
  POOLPROOF_TRY(read_optional("weight", o.layer.weight, operands.weight));
  POOLPROOF_TRY(read_optional("bias", o.bias, operands.bias));
  return operands;
}

/// --dtype, or else the type that all the files share.
Result<Format> read_format(const Options& o, const Layer& layer, const Operands& operands) {
  std::optional<DType> shared = operands.input.stored_dtype();
  for (const std::optional<Operand>* other : {&operands.weight, &operands.bias}) {
    const std::optional<DType> stored = *other ? (*other)->stored_dtype() : std::nullopt;
    if (stored && shared && stored != shared && !o.layer.dtype) {
      return Error::invalid({"dtype"}, " is ", name(*shared), " in one file and ", name(*stored),
                            " in another; choose with --dtype");
    }
    if (stored) shared = stored;
  }
  return o.layer.read_format(shared.value_or(default_dtype(layer)));
}

/// --indices names an input of unpooling, and the second output of any other layer.
Status apply_indices(const Options& o, Layer& layer, Operands& operands) {
  if (layer.operation() == Operation::max_unpool) {
    if (!o.indices)
      return Error::invalid({"--indices"}, " is missing: unpooling reads them from a .npy file");
    POOLPROOF_TRY(read_optional("indices", o.indices, operands.indices));
    if (operands.indices->shape() == operands.input.shape()) return {};
    return Error::invalid({"indices"}, " has shape ", operands.indices->shape(),
                          ", but the input has ", operands.input.shape());
  }
  if (!o.indices) return {};
  const std::optional<Layer> indexed = with_indices(layer);
  if (!indexed) return Error::invalid({"--indices"}, " is given, but this layer returns none");
  layer = *indexed;
  return {};
}

Status check_runnable(const Options& o, const Plan& plan, const Operands& operands) {
  POOLPROOF_TRY(plan.check_has_values());
  if (operands.bias) {
    if (plan.operation() != Operation::conv_transpose) {
      return Error::invalid({"bias"}, " is given, but pooling has none");
    }
    const Shape channels = plan.output_channels();
    if (operands.bias->shape() != channels) {
      return Error::invalid({"bias"}, " has shape ", operands.bias->shape(),
                            ", but the layer needs ", channels);
    }
  }
  const bool copied = plan.format().layout != Layout::contiguous;
  POOLPROOF_TRY(support::check_affordable(plan, copied ? 2 : 1));
  if (const Index count = element_count(plan.output_shape());
      o.json && !o.out && count > most_json_values) {
    return Error::unsupported({"output"}, " has ", count, " values, but --json prints at most ",
                              most_json_values, "; use --out");
  }
  return {};
}

void warn_about(const Plan& plan, const Target& target) {
  if (plan.has_empty_window() && plan.operation() != Operation::lp_pool) {
    warn(plan.promise() == Promise::bits || plan.evidence() == Evidence::measured
             ? "a window holds no input; it gets the filler that " + to_string(target) + " gives"
             : "a window holds no input, so " + to_string(target) + " defines no value for it");
  }
  if (plan.doubt() != Cause::none && plan.doubt() != Cause::empty_window) {
    const bool by_text = runtime_info(target).kind == RuntimeKind::specification;
    warn((by_text ? "the specification leaves this open, so the result follows ONNX's node tests. "
                  : "") +
         std::string(describe(plan.doubt())));
  }
  if (plan.evidence() == Evidence::assumed) {
    warn("the rules of " + to_string(target) + " are assumed from a neighbouring version");
  }
}

Status pool(const Options& o, const Plan& plan, ConstView input, View output, View indices) {
  if (o.backend == "reference") return reference::pool(plan, input, output, indices);
  if (o.backend == "cuda") return cuda_backend::pool(plan, input, output, indices);
  return cpu::pool(plan, input, output, indices, {.threads = o.threads});
}

Status conv_transpose(const Options& o, const Plan& plan, ConstView input, Operands& operands,
                      View output) {
  const Format dense{plan.format().dtype};
  if (!operands.weight) operands.weight.emplace(plan.weight_shape());
  const Result<Tensor> weight = std::move(*operands.weight).take(dense);
  POOLPROOF_TRY(weight);
  const Result<Tensor> bias = operands.bias ? std::move(*operands.bias).take(dense) : Tensor();
  POOLPROOF_TRY(bias);
  if (o.backend == "reference") {
    return reference::conv_transpose(plan, input, *weight, *bias, output);
  }
  if (o.backend == "cuda") return cuda_backend::conv_transpose(plan, input, *weight, *bias, output);
  return cpu::conv_transpose(plan, input, *weight, *bias, output, {.threads = o.threads});
}

Status unpool(const Options& o, const Plan& plan, ConstView input, Operands& operands,
              View output) {
  const Result<Tensor> indices =
      std::move(*operands.indices).take({DType::int64, plan.format().layout});
  POOLPROOF_TRY(indices);
  if (o.backend == "reference") return reference::unpool(plan, input, *indices, output);
  if (o.backend == "cuda")
    return Error::unsupported({"layer"}, " is unpooling, which has no CUDA kernel");
  return cpu::unpool(plan, input, *indices, output, {.threads = o.threads});
}

Status keep_contiguous(Result<Tensor> tensor, Tensor& place) {
  if (tensor->format().layout != Layout::contiguous)
    tensor = tensor->with_layout(Layout::contiguous);
  POOLPROOF_TRY(tensor);
  place = *std::move(tensor);
  return {};
}

Status compute(const Options& o, Operands& operands, RunOutput& output) {
  const Plan& plan = output.plan;
  Result<Tensor> values = Tensor::zeros(plan.output_shape(), plan.format());
  POOLPROOF_TRY(values);
  Result<Tensor> indices =
      plan.has_indices() ? Tensor::zeros(plan.output_shape(), {DType::int64, plan.format().layout})
                         : Tensor();
  POOLPROOF_TRY(indices);
  const Result<Tensor> input = std::move(operands.input).take(plan.format());
  POOLPROOF_TRY(input);
  switch (plan.operation()) {
    case Operation::average_pool:
    case Operation::max_pool:
    case Operation::lp_pool:
      POOLPROOF_TRY(pool(o, plan, *input, *values, *indices));
      break;
    case Operation::conv:
    case Operation::conv_transpose:
      POOLPROOF_TRY(conv_transpose(o, plan, *input, operands, *values));
      break;
    case Operation::max_unpool:
      POOLPROOF_TRY(unpool(o, plan, *input, operands, *values));
      break;
  }
  POOLPROOF_TRY(keep_contiguous(std::move(values), output.values));
  return keep_contiguous(std::move(indices), output.indices);
}

/// Neither file appears unless both could be written.
Status save(const Options& o, const RunOutput& output) {
  std::vector<support::StagedFile> files;
  for (const auto& [path, tensor] :
       {std::pair{&o.out, &output.values}, std::pair{&o.indices, &output.indices}}) {
    if (!*path || (path == &o.indices && !output.plan.has_indices())) continue;
    Result<support::StagedFile> staged = support::stage_npy(**path, *tensor);
    POOLPROOF_TRY(staged);
    files.push_back(*std::move(staged));
  }
  for (support::StagedFile& file : files) POOLPROOF_TRY(file.commit());
  return {};
}

Result<Exit> run(const Options& o) {
  POOLPROOF_TRY(check_paths(o));
  POOLPROOF_TRY(detail::check_range({"threads"}, o.threads, 1));
  Result<Operands> operands = read_operands(o);
  POOLPROOF_TRY(operands);
  Result<Layer> layer =
      parse_layer(o.layer.layer, operands->weight ? operands->weight->shape() : Shape{});
  POOLPROOF_TRY(layer);
  POOLPROOF_TRY(apply_indices(o, *layer, *operands));
  const Result<Target> target =
      o.as ? o.targets.target(*o.as) : o.targets.applied_to(own_target(*layer));
  POOLPROOF_TRY(target);
  const Result<Format> format = read_format(o, *layer, *operands);
  POOLPROOF_TRY(format);
  const Target as = target_for_text(*target, o.layer.layer).with_bias(operands->bias.has_value());
  const Result<Plan> planned = plan(*layer, operands->input.shape(), as, *format);
  POOLPROOF_TRY(planned);
  POOLPROOF_TRY(check_runnable(o, *planned, *operands));
  if (o.backend == "cuda") POOLPROOF_TRY(cuda_backend::available());
  warn_about(*planned, *target);

  RunOutput output{*layer, *target, *planned, o.backend};
  POOLPROOF_TRY(compute(o, *operands, output));
  POOLPROOF_TRY(save(o, output));
  if (o.json) {
    print_json(output);
  } else {
    print_text(output, !o.out);
  }
  return Exit::ok;
}

}  // namespace

Command run_command() {
  const auto o = std::make_shared<Options>();
  Command command{
      .name = "run",
      .summary = "Compute what a target computes for one layer",
      .examples =
          "poolproof run 'avg_pool2d(3, 2, 1, ceil_mode=True)' --input 1x1x4x4 "
          "--as " +
          example_target() +
          "\n"
          "poolproof run 'nn.MaxPool2d(3, 2)' --input x.npy --out y.npy --indices i.npy",
      .arguments = {},
      .run = [o] { return run(*o); }};
  o->layer.add_to(command, true);
  command.arguments.insert(
      command.arguments.end(),
      {{"--bias", "FILE", "ConvTranspose's bias (default none)", &o->bias},
       {"--as", "TARGET", "Whose rules to follow (default: the layer's own framework)", &o->as}});
  o->targets.add_to(command);
  o->targets.add_producer_to(command);
  command.arguments.insert(
      command.arguments.end(),
      {{"--backend",
        "NAME",
        "reference, cpu (default) or cuda",
        &o->backend,
        false,
        {"reference", "cpu", "cuda"}},
       {"--threads", "N", "Threads for the cpu back end (default 1)", &o->threads},
       {"-o,--out", "FILE", "Write the output as .npy", &o->out},
       {"--indices", "FILE", "Write the positions of the maxima as .npy; for unpooling, read them",
        &o->indices},
       json_flag(o->json)});
  return command;
}

}  // namespace poolproof::cli
