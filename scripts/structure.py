"""Checks the C++ against the rules of docs/architecture.md: structure.py CLANG_QUERY BUILD JOBS.

- Outside its own folder, the registry and the public factories, no file names a runtime.
- Nothing compares enumerators by their order.
- The command and the bindings read plans through the public API.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import ROOT, files_to_check

PRODUCT = ("include", "src", "cuda", "python")
RUNTIMES = ROOT / "include/poolproof/runtimes"
MAY_NAME_ALL = (
    RUNTIMES / "registry.hpp",
    ROOT / "include/poolproof/target.hpp",
    ROOT / "include/poolproof/description.hpp",
)

# These words also name the dialects and a kind of target, which every file may speak of.
COMMON_WORDS = ("torch", "onnx", "described")

# It sees through std::max, tuples and ordered containers, whose instantiations it matches too.
ORDER_QUERY = (
    'match binaryOperator(hasAnyOperatorName("<", ">", "<=", ">=", "<=>"), '
    "hasLHS(ignoringImpCasts(hasType(hasCanonicalType(hasDeclaration("
    'enumDecl(hasAncestor(namespaceDecl(hasName("poolproof"))))))))))'
)


def product_sources() -> list[Path]:
    suffixes = (".hpp", ".cpp", ".cu", ".cuh", ".in")
    return sorted(p for top in PRODUCT for p in (ROOT / top).rglob("*") if p.suffix in suffixes)


def names_of(folder: Path) -> re.Pattern[str]:
    """Every way of naming the runtime of a folder, in code, in strings and in comments."""
    descriptor = (folder / "descriptor.hpp").read_text()
    (namespace,) = set(re.findall(r"namespace poolproof::detail::(\w+)", descriptor))
    ways = [
        rf"\b{namespace}\b",
        f"runtimes/{folder.name}/",
        rf"(Framework|Target)::{folder.name}\b",
    ]
    if folder.name not in COMMON_WORDS:
        letters = "[-_ ]?".join(folder.name.replace("_", ""))
        # A short name can lie within a word, such as "subtract".
        ways.append(
            f"(?i:(?<![a-z]){letters}(?![a-z]))" if len(folder.name) < 6 else f"(?i:{letters})"
        )
    return re.compile("|".join(ways))


def misplaced_names() -> Iterator[str]:
    patterns = {folder: names_of(folder) for folder in RUNTIMES.iterdir() if folder.is_dir()}
    for path in product_sources():
        # A runtime's rules may build on those of the specification.
        allowed = {path.parent, RUNTIMES / "onnx"} if path.parent in patterns else set()
        forbidden = [pattern for folder, pattern in patterns.items() if folder not in allowed]
        if path in MAY_NAME_ALL:
            continue
        if path.parent in (ROOT / "src/cli", ROOT / "python/bindings"):
            forbidden.append(
                re.compile(r"PlanAccess|LayerAccess|detail::(Pool|Conv|Unpool)(Plan|Axis)")
            )
        for number, line in enumerate(path.read_text().splitlines(), 1):
            for found in filter(None, (pattern.search(line) for pattern in forbidden)):
                yield f"{path.relative_to(ROOT)}:{number}: '{found[0]}' does not belong here"


def ordered_enumerators(query: str, build: Path, jobs: int) -> Iterator[str]:
    def matches(file: Path) -> list[str]:
        command = [query, f"-p={build}", "--extra-arg=-w", "-c", ORDER_QUERY, str(file)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        if "error:" in done.stderr:
            return [done.stderr]
        places = re.findall(r"^(\S+:\d+):\d+: note: \"root\" binds", done.stdout, re.MULTILINE)
        return [f"{place}: enumerators are compared by order, in {file.name}" for place in places]

    def is_product(file: Path) -> bool:
        # The simulator is where the CUDA kernels are compiled as plain C++.
        if file == ROOT / "tests/cuda/simulator.cpp":
            return True
        return file.relative_to(build if file.is_relative_to(build) else ROOT).parts[0] in PRODUCT

    with ThreadPoolExecutor(jobs) as pool:
        for found in pool.map(matches, filter(is_product, files_to_check(build))):
            yield from dict.fromkeys(found)


def main() -> int:
    query, build, jobs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    problems = [*misplaced_names(), *ordered_enumerators(query, build, jobs)]
    print(*problems or ["structure: every rule holds"], sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
