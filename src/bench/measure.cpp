#include "bench/measure.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>

#include "conformance/internal.hpp"
#include "conformance/last_words.hpp"
#include "support/budget.hpp"
#include "support/values.hpp"

namespace poolproof::bench {
namespace {

using conformance::Answer;
using conformance::Grade;
using conformance::Outcome;
using conformance::internal::Access;

/// A `std::exception` from the kernel becomes `failed(text)`.
template <class Work, class Failed>
auto guarded(const Work& work, [[maybe_unused]] const Failed& failed) -> decltype(work()) {
#if defined(__cpp_exceptions)
  try {
    return work();
  } catch (const std::exception& exception) {
    return failed(Answer::error(std::string("exception: ").append(exception.what())));
  }
#else
  return work();
#endif
}

Contender on_buffers(const Kernel& kernel, const Case& test_case, const Workspace& space) {
  const Call call = kernel(test_case, space.buffers());
  if (!call) return {{}, [] { return Answer::unsupported(); }};
  return {call, [=] { return space.answer(call); }};
}

bool is_same(const Answer& a, const Answer& b) {
  const auto same = [](const Tensor& x, const Tensor& y) {
    return x.shape() == y.shape() && x.format() == y.format() && x.size() == y.size() &&
           (x.size() == 0 || std::memcmp(x.view().data(), y.view().data(), x.size_in_bytes()) == 0);
  };
  return Access::kind(a) == Access::kind(b) && same(Access::values(a), Access::values(b)) &&
         same(Access::indices(a), Access::indices(b));
}

/// The grade, with a case that does not keep its tensors.
Grade graded(const Case& test_case, const Answer& answer, Promise promise) {
  const Grade full = conformance::grade(test_case, answer, promise);
  Grade light = Access::make_grade(Access::transient(test_case), full.outcome(), full.message());
  Access::set_diagnosis(light, full.diagnosis());
  return light;
}

Result<Call> fastest_floor(Device& device, const Buffers& buffers) {
  const Result<std::vector<Call>> floors = device.floors(buffers);
  POOLPROOF_TRY(floors);
  const auto times = take_turns(device, *floors, 0);
  POOLPROOF_TRY(times);
  return (*floors)[static_cast<std::size_t>(std::min_element(times->begin(), times->end()) -
                                            times->begin())];
}

Result<Trial> prepare_contender(const Enter& enter, const Case& listed, const Options& options) {
  const Case test_case = Access::transient(listed);
  const auto grade = [test_case, promise = options.promise](const Answer& answer) {
    return graded(test_case, answer, promise);
  };
  if (!test_case.needs_values())
    return Trial{grade(Answer::unsupported("poolproof has no values to check it with"))};
  const Result<Workspace> space = Workspace::of(test_case, options.device);
  POOLPROOF_TRY(space);
  Contender contender;
  Result<Answer> first = guarded(
      [&] {
        contender = enter(test_case, *space);
        return contender.answer();
      },
      [](Answer failure) { return failure; });
  POOLPROOF_TRY(first);
  Trial trial{grade(*first)};
  if (trial.grade.outcome() == Outcome::failed || trial.grade.outcome() == Outcome::unsupported)
    return trial;

  const auto holding = [&](const Call& call) -> Call { return [call, kept = *space] { call(); }; };
  trial.theirs = holding(contender.call);
  const Call ours =
      options.compare ? own_kernel(options.device)(test_case, space->buffers()) : Call();
  if (ours) trial.ours = holding(ours);
  const Result<Call> floor = fastest_floor(*options.device, space->buffers());
  POOLPROOF_TRY(floor);
  trial.floor = holding(*floor);
  trial.recheck = [contender, grade, earlier = trial.grade,
                   expected = std::make_shared<Answer>(*std::move(first))] {
    const Result<Answer> again = guarded(contender.answer, [](Answer failure) { return failure; });
    if (!again) return grade(Answer::error(std::string(again.error().message())));
    if (is_same(*again, *expected)) return earlier;
    Grade later = grade(*again);
    if (later.outcome() == Outcome::passed || later.outcome() == Outcome::open) return later;
    return grade(Answer::error("on a later call: " + later.message()));
  };
  return trial;
}

/// Nothing where moving the bytes takes about as long.
std::optional<double> operations_of(const Plan& plan) {
  const auto inputs = static_cast<double>(element_count(plan.input_shape()));
  if (plan.operation() == Operation::conv_transpose) {
    return 2 * inputs * static_cast<double>(element_count(plan.weight_shape())) /
           static_cast<double>(std::max<Index>(plan.input_shape()[1], 1));
  }
  constexpr double wide = 8;
  const double taps = support::tap_count(plan);
  if (taps <= wide * (inputs + static_cast<double>(element_count(plan.output_shape())))) return {};
  return taps;
}

Result<Timing> measure(const Enter& enter, const Case& test_case, const Options& options) {
  const Result<Trial> trial = prepare_contender(enter, test_case, options);
  POOLPROOF_TRY(trial);
  if (!trial->theirs) return Timing{trial->grade};
  const Call calls[] = {trial->theirs, trial->ours, trial->floor};
  const auto times = take_turns(*options.device, calls, options.seconds);
  POOLPROOF_TRY(times);
  Timing timing{trial->recheck()};
  if (timing.grade.outcome() == Outcome::failed) return timing;
  timing.seconds = (*times)[0].front();
  if (trial->ours) timing.poolproof_seconds = (*times)[1].front();
  timing.floor_seconds = (*times)[2].front();
  timing.operations = operations_of(test_case.plan());
  if (timing.operations) timing.peak = options.device->peak(test_case.plan());
  return timing;
}

Status check(const Options& options) {
  if (!options.device) return Error::invalid({"device"}, " is null");
  if (!has_values(options.promise))
    return Error::invalid({"promise"},
                          " must be bits or rounding, since only right values are timed");
  return check_seconds(options.seconds);
}

}  // namespace

Status check_seconds(double seconds) {
  if (seconds >= 0 && seconds <= 3600) return {};
  return Error::invalid({"seconds"}, " is ", support::number_text(seconds),
                        ", but must be from 0 to 3600");
}

Result<std::vector<std::vector<double>>> take_turns(Device& device, std::span<const Call> calls,
                                                    double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 8;
  constexpr int least_rounds = 3;
  constexpr int most_calls = 100'000;
  const std::chrono::duration<double> turn(seconds / rounds / static_cast<double>(calls.size()));
  const auto deadline = Clock::now() + std::chrono::duration<double>(2 * seconds);
  std::vector<std::vector<double>> times(calls.size());
  for (int round = 0; round < rounds && (round < least_rounds || Clock::now() < deadline);
       ++round) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto end = Clock::now() + turn;
      // The first call of a turn finds the caches as another left them.
      for (int made = 0; calls[i] && (made < 2 || (made < most_calls && Clock::now() < end));
           ++made) {
        const Result<double> time = device.seconds(calls[i]);
        POOLPROOF_TRY(time);
        times[i].push_back(*time);
      }
    }
  }
  for (std::vector<double>& series : times) std::sort(series.begin(), series.end());
  return times;
}

Result<Report> run_contender(const Enter& enter, const std::vector<Case>& cases,
                             const Options& options) {
  POOLPROOF_TRY(check(options));
  if (cases.empty()) return Error::invalid({"cases"}, " is empty");
  std::vector<Timing> timings;
  conformance::internal::LastWords last_words("");
  for (const Case& test_case : cases) {
    last_words.entering(test_case);
    const Result<Timing> timing = guarded(
        [&] { return measure(enter, test_case, options); },
        [&](const Answer& failure) { return Timing{graded(test_case, failure, options.promise)}; });
    last_words.leaving();
    POOLPROOF_TRY(timing);
    timings.push_back(*timing);
    if (options.progress) options.progress(std::ssize(timings), std::ssize(cases));
  }
  return Report(options.label, options.device->name(), std::move(timings));
}

Result<Trial> prepare(const Kernel& kernel, const Case& test_case, const Options& options) {
  POOLPROOF_TRY(check(options));
  return prepare_contender(std::bind_front(on_buffers, kernel), test_case, options);
}

Result<Report> run(const Kernel& kernel, const std::vector<Case>& cases, const Options& options) {
  if (!kernel) return Error::invalid({"kernel"}, " is an empty function");
  return run_contender(std::bind_front(on_buffers, std::cref(kernel)), cases, options);
}

Kernel own_kernel(std::shared_ptr<Device> device) {
  return [device = std::move(device)](const Case& test_case, const Buffers& buffers) -> Call {
    const Status status = device->run(test_case.plan(), buffers);
    if (!status && status.error().kind() == ErrorKind::unsupported) return {};
    status.value();
    return [device, plan = test_case.plan(), buffers] {
      static_cast<void>(device->run(plan, buffers));
    };
  };
}

conformance::Kernel conformance_kernel(Kernel kernel, std::shared_ptr<Device> device) {
  return [kernel = std::move(kernel), device = std::move(device)](const Case& test_case) {
    if (!test_case.needs_values()) return Answer::unsupported("only its shape is graded");
    const Result<Workspace> space = Workspace::of(test_case, device);
    Result<Answer> answer = space ? on_buffers(kernel, test_case, *space).answer() : space.error();
    return answer ? *std::move(answer) : Answer::error(std::string(answer.error().message()));
  };
}

}  // namespace poolproof::bench
