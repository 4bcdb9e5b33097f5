// Fits a description to a kernel's answers, by changing one member at a time while that helps.
#include <algorithm>
#include <cmath>
#include <functional>

#include <poolproof/compare.hpp>
#include <poolproof/conformance.hpp>
#include <poolproof/description.hpp>

#include "conformance/grading.hpp"
#include "conformance/output_checker.hpp"

namespace poolproof::conformance {
namespace {

using internal::Access;

constexpr Index most_probed_cells = 1 << 12;

struct Probe {
  Case test_case;
  std::optional<internal::Output> output;  ///< Nothing if the kernel declined or failed.
};

/// A description covers float32, and says nothing of indices, NaN or Lp pools. A case that the
/// claim leaves open counts: it is where conventions differ.
bool is_telling(const Case& c) {
  const Plan& plan = c.plan();
  const bool is_covered = plan.operation() != Operation::lp_pool &&
                          plan.operation() != Operation::max_unpool && !plan.has_indices();
  const Index cells =
      std::max(element_count(plan.input_shape()), element_count(plan.output_shape()));
  if (!is_covered || c.format().dtype != DType::float32 || c.layer().is_adaptive() ||
      cells > most_probed_cells)
    return false;
  return std::ranges::all_of(Access::data(c).operands().input,
                             [](double value) { return std::abs(value) < 1e30; });
}

Probe ask(const Kernel& kernel, const Case& c) {
  try {
    const Answer answer = kernel(c);
    if (Access::kind(answer) == Access::Kind::unsupported ||
        Access::kind(answer) == Access::Kind::error)
      return {c, {}};
    Result<internal::Output> output = internal::read_output(Access::data(c), answer);
    if (output) return {c, *std::move(output)};
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it counts as declined.
  }
  return {c, {}};
}

/// A kernel may decline what its back end would get wrong.
bool predicts(const Target& described, const Probe& probe) {
  const Case& c = probe.test_case;
  const Result<Plan> planned =
      plan(c.layer(), c.plan().input_shape(), described.with_opset(newest_opset), c.format());
  if (!planned) return !probe.output;
  if (planned->doubt() != Cause::none) return true;
  if (!probe.output) return is_finding(compare(c.plan(), *planned)->verdict());
  if (probe.output->shape != planned->output_shape()) return false;
  if (probe.output->values.empty() || !planned->has_values()) return true;
  const internal::OutputChecker checker(*planned, Access::data(c).operands());
  return std::ranges::all_of(checker.wrong_cells(*probe.output, internal::Strictness::single),
                             [&](std::size_t cell) { return checker.is_empty(cell); });
}

template <class T>
void toggle(std::vector<T>& list, const T& entry) {
  if (std::erase(list, entry) == 0) list.push_back(entry);
}

/// The descriptions one step away. Some contradict themselves.
std::vector<Description> neighbours_of(const Description& d) {
  std::vector<Description> all;
  const auto with = [&](const std::function<void(Description&)>& change) {
    change(all.emplace_back(d));
  };
  for (const std::string op_type :
       {"AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool", "Conv", "ConvTranspose"}) {
    with([&](Description& n) {
      toggle(n.operators, op_type);
      std::erase(n.dilations, op_type);
      std::erase(n.groups, op_type);
      n.output_padding = n.output_padding && op_type != "ConvTranspose";
    });
    with([&](Description& n) { toggle(n.dilations, op_type); });
    with([&](Description& n) { toggle(n.groups, op_type); });
  }
  for (int rank = 1; rank <= max_spatial_rank; ++rank)
    with([&](Description& n) { toggle(n.ranks, rank); });
  with([](Description& n) { n.output_padding = !n.output_padding; });
  with([](Description& n) { n.short_outputs = !n.short_outputs; });
  with([](Description& n) { n.min_window = 3 - n.min_window; });
  using enum Counted;
  // Only a last window that rounding up adds tells some of these apart, so they change together.
  for (const std::vector<Rounding>& rounding : std::vector<std::vector<Rounding>>{
           {Rounding::floor}, {Rounding::ceil}, {Rounding::floor, Rounding::ceil}}) {
    for (const std::vector<Counted>& divisors : std::vector<std::vector<Counted>>{
             {input}, {padded}, {kernel}, {input, padded}, {input, kernel}})
      with(
          [&](Description& n) { std::tie(n.rounding, n.divisors) = std::tie(rounding, divisors); });
    for (const Pads pads : {Pads::explicit_pads, Pads::even, Pads::same_valid}) {
      for (const LastWindow last :
           {LastWindow::dropped, LastWindow::kept, LastWindow::dropped_if_padded})
        with([&](Description& n) {
          std::tie(n.pads, n.rounding, n.last_window) = std::tie(pads, rounding, last);
        });
    }
  }
  return all;
}

/// The probes that a description does not predict.
struct Misses {
  std::vector<Case> answered;
  Index declined = 0;

  /// A kernel may decline a case for reasons of its own, so declines only settle ties.
  [[nodiscard]] std::pair<std::size_t, Index> cost() const { return {answered.size(), declined}; }
};

/// It stops counting past `most` answers.
Misses misses_of(const Target& target, const std::vector<Probe>& probes, std::size_t most) {
  Misses found;
  for (const Probe& probe : probes) {
    if (found.answered.size() > most) break;
    if (predicts(target, probe)) continue;
    if (probe.output) {
      found.answered.push_back(probe.test_case);
    } else {
      ++found.declined;
    }
  }
  return found;
}

}  // namespace

Result<Proposal> propose_description(const Kernel& kernel, const std::vector<Case>& all,
                                     const std::string& name) {
  // It starts with the least, so what no answer shows stays out.
  Description best{.name = name, .operators = {"Identity"}, .ranks = {2}};
  POOLPROOF_TRY(described_target(best));
  std::vector<Probe> probes;
  for (const Case& c : all) {
    if (is_telling(c)) probes.push_back(ask(kernel, c));
  }
  // A description says nothing of layouts, so one that the kernel lacks tells nothing.
  for (const Layout layout : {Layout::contiguous, Layout::channels_last}) {
    const auto has_it = [&](const Probe& p) { return p.test_case.format().layout == layout; };
    if (std::ranges::none_of(probes, [&](const Probe& p) { return has_it(p) && p.output; }))
      std::erase_if(probes, has_it);
  }
  const auto answered =
      std::ranges::find_if(probes, [](const Probe& p) { return p.output.has_value(); });
  if (answered == probes.end())
    return Error::invalid({"kernel"}, " answered no small float32 case, so nothing describes it");
  best.ranks = {answered->test_case.plan().spatial_rank()};
  Misses missed = misses_of(*described_target(best), probes, probes.size());
  for (bool improved = true; improved;) {
    improved = false;
    for (const Description& other : neighbours_of(best)) {
      const Result<Target> target = described_target(other);
      if (!target) continue;
      Misses found = misses_of(*target, probes, missed.answered.size());
      if (found.cost() >= missed.cost()) continue;
      best = other;
      missed = std::move(found);
      improved = true;
    }
  }
  if (best.operators.size() > 1) std::erase(best.operators, "Identity");
  std::ranges::sort(best.ranks);
  const auto is_answered = [](const Probe& p) { return p.output.has_value(); };
  return Proposal{best, std::ranges::count_if(probes, is_answered), missed.answered,
                  missed.declined};
}

}  // namespace poolproof::conformance
