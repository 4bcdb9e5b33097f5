"""Runs clang-tidy so that it sees every C++ source once: tidy.py CLANG_TIDY BUILD_DIR JOBS.

A source that a unity file includes is checked through that file. One that the build does not
compile, such as the consumer project's, borrows the flags of a neighbour.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def tracked_sources() -> set[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard", "*.cpp"], cwd=ROOT, text=True
    )
    return {ROOT / name for name in listing.splitlines()}


def files_to_check(build: Path) -> list[Path]:
    sources = tracked_sources()
    commands = json.loads((build / "compile_commands.json").read_text())
    unity_files = {Path(entry["file"]) for entry in commands if "/Unity/" in entry["file"]}
    for unity in unity_files:
        sources -= {Path(name) for name in re.findall(r'#include "(.*)"', unity.read_text())}
    return sorted(unity_files) + sorted(sources)


def main() -> int:
    tidy, build, jobs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])

    def passes(file: Path) -> bool:
        command = [
            tidy,
            "--quiet",
            f"-p={build}",
            f"--config-file={ROOT / '.clang-tidy'}",
            str(file),
        ]
        # GCC's own flags mean nothing to Clang, and GCC 12's std::stable_sort calls a function that
        # is deprecated.
        command += [
            "--extra-arg=-Wno-deprecated-declarations",
            "--extra-arg=-Wno-unknown-warning-option",
            "--extra-arg=-Wno-ignored-optimization-argument",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(passes, files_to_check(build)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
