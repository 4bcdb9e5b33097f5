#include "cli/run_output.hpp"

#include <cmath>
#include <iostream>

#include <poolproof/cpu.hpp>
#include <poolproof/text.hpp>

#include "cli/grid.hpp"
#include "cli/terminal.hpp"
#include "support/json.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

/// "y[0, 2]": the subscript of a plane, given the sizes of the axes in front of it.
std::string plane_title(const std::string& tensor, Dims sizes, Index plane) {
  for (int i = sizes.size(); i-- > 0;) {
    const Index size = sizes[i];
    sizes[i] = plane % size;
    plane /= size;
  }
  return tensor + "[" + detail::join(sizes, ", ") + "]";
}

void print_planes(const std::string& label, const Tensor& tensor, int spatial_rank) {
  if (tensor.size() == 0) return;
  const Shape& shape = tensor.shape();
  const int outer_rank = shape.size() - (spatial_rank == 1 ? 1 : 2);
  Dims outer;
  for (int i = 0; i < outer_rank; ++i) outer.push_back(shape[i]);
  const Index rows = spatial_rank == 1 ? 1 : shape[outer_rank];
  const Index columns = shape[shape.size() - 1];
  for (const Index i : shown_positions(element_count(outer), 4, 0)) {
    if (i == gap) {
      std::cout << "\n...\n";
      continue;
    }
    const Block block =
        grid(plane_title(label, outer, i), {tensor.view(), i * rows * columns, rows, columns},
             shown_positions(rows, 8, 0), shown_positions(columns, 8, 0));
    std::cout << '\n' << side_by_side({block}, 0);
  }
}

/// Written directly: a JSON tree of a large tensor would take many times the tensor's memory.
void print_flat(std::string_view key, const Tensor& tensor) {
  std::cout << ",\"" << key << "\":";
  if (tensor.size() > most_json_values) {
    std::cout << "null";
    return;
  }
  const ConstView view = tensor.view();
  std::string text = "[";
  for (Index i = 0; i < view.size(); ++i) {
    const std::string number = support::element_text(view, i);
    if (i > 0) text += ',';
    if (std::isfinite(support::element_at(view, i))) {
      text += number == "-0" ? "-0.0" : number;  // As an integer it would lose its sign.
    } else {
      text.append("\"").append(number) += '"';
    }
    if (text.size() < 65536) continue;
    std::cout << text;
    text.clear();
  }
  std::cout << text << ']';
}

}  // namespace

void print_text(const RunOutput& output, bool show_values) {
  const Plan& plan = output.plan;
  std::cout << styled(Style::bold, to_string(output.layer)) << '\n'
            << to_string(plan.input_shape()) << " -> " << to_string(plan.output_shape()) << ", "
            << name(plan.format().dtype) << ", as " << to_string(output.target);
  if (runtime_info(output.target).dialect == Dialect::onnx) {
    std::cout << " at opset " << output.target.opset();
  }
  std::cout << (plan.promise() == Promise::bits ? ", bit for bit" : ", up to rounding") << ", on "
            << output.backend;
  if (output.backend == "cpu") std::cout << " (" << cpu::instruction_set() << ")";
  std::cout << '\n';
  if (!show_values) return;
  print_planes("y", output.values, plan.spatial_rank());
  print_planes("indices", output.indices, plan.spatial_rank());
}

void print_json(const RunOutput& output) {
  std::string head = support::json_text({{"layer", to_string(output.layer)},
                                         {"target", to_string(output.target)},
                                         {"evidence", name(output.plan.evidence())},
                                         {"promise", name(output.plan.promise())},
                                         {"backend", output.backend},
                                         {"dtype", name(output.plan.format().dtype)},
                                         {"shape", support::json_of(output.plan.output_shape())}});
  head.pop_back();
  std::cout << head;
  print_flat("values", output.values);
  if (output.plan.has_indices()) print_flat("indices", output.indices);
  std::cout << "}\n";
}

}  // namespace poolproof::cli
