"""Checks the contenders' results on one problem, and times them in turns."""

import math
import sys
import time
from collections.abc import Callable

import torch
from workload import Contender, Problem

TURN_SECONDS = 0.006
THREADED_TURN_SECONDS = 0.04  # Threads that wake on one core take a while to be moved apart.
SETTLE_SECONDS = 0.05
HOPELESS = 4  # A peer that takes so many times as long as another gets no more turns.


def result_of(problem: Problem, contender: Contender) -> torch.Tensor:
    problem.output.fill_(77)
    contender.run()
    return contender.result().clone()


def is_close(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    """But for the last window of each axis, which the peers divide in different ways."""
    inner = (..., *(slice(max(size - 1, 1)) for size in expected.shape[2:]))
    share = 0.05 if expected.element_size() == 2 else 1e-4
    error = (actual[inner].double() - expected[inner].double()).abs().max()
    return bool(error <= share * max(expected.double().abs().max().item(), 1))


def check(problem: Problem, contenders: list[Contender]) -> None:
    """poolproof must give the bits of the first peer, which is PyTorch if that has the layer."""
    ours, *peers = (contender for contender in contenders if contender.library != "floor")
    actual, indices = result_of(problem, ours), problem.indices.clone()
    for peer in peers:
        expected = result_of(problem, peer)
        # A framework may round the partial sums of a 16-bit ConvTranspose.
        rounds = bool(problem.workload.weight) and expected.element_size() == 2
        if peer is peers[0] and not rounds:
            right = torch.equal(actual, expected)
        else:
            right = is_close(actual, expected)
        if problem.workload.has_indices and peer.library == "PyTorch":
            right = right and torch.equal(indices, problem.torch_call()()[1])
        if not right:
            sys.exit(f"poolproof and {peer.library} differ on {problem.workload}")


def best_of_turn(run: Callable[[], object], seconds: float) -> float:
    """The shortest of a few calls in a row, so that the later ones find warm caches."""
    best, calls = math.inf, 0
    end = time.perf_counter() + seconds
    while calls < (3 if best < 5 * TURN_SECONDS else 1) or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        best = min(best, time.perf_counter() - start)
        calls += 1
    return best


def race(problem: Problem, contenders: list[Contender], rounds: int) -> dict[str, float]:
    """Each library's best time in seconds. The contenders take turns in every round."""
    best = dict.fromkeys(contenders, math.inf)
    turn = THREADED_TURN_SECONDS if problem.threads > 1 else TURN_SECONDS
    for _ in range(rounds):
        for contender in contenders:
            if problem.threads > 1:
                time.sleep(SETTLE_SECONDS)  # The last contender's threads spin before they sleep.
            seconds = best_of_turn(contender.run, turn / (4 if contender.library == "floor" else 1))
            best[contender] = min(best[contender], seconds)
        peers = [each for each in contenders if each.library not in ("poolproof", "floor")]
        least = min((best[peer] for peer in peers), default=0)
        contenders = [c for c in contenders if c not in peers or best[c] < HOPELESS * least]
    return {
        library: min(seconds for each, seconds in best.items() if each.library == library)
        for library in {contender.library for contender in best}
    }
