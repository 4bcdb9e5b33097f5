// The compiled entry points, which run the reference's loops under the library's own flags.
#include <poolproof/cpu.hpp>
#include <poolproof/reference.hpp>

namespace poolproof::cpu {

Status pool(const Plan& plan, ConstView input, View output, View indices, const Options&) {
  return reference::pool(plan, input, output, indices);
}

Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output, const Options&) {
  return reference::conv_transpose(plan, input, weight, bias, output);
}

std::string_view instruction_set() { return "scalar"; }

}  // namespace poolproof::cpu
