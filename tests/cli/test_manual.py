"""The README and docs/ say what the code does.

A block under `<!-- FILE -->` is a part of that file, which another test compiles or runs. In a
console block each `$ command` is run, and a line of `...` in its output stands for any lines.
"""

import re
import shutil
import subprocess
import textwrap
from pathlib import Path

from harness import CommandTest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks():
    for page in PAGES:
        for source, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
            yield page.relative_to(ROOT), source, language, text


def is_part_of(sample, source):
    lines = source.splitlines(keepends=True)
    count = len(sample.splitlines())
    return any(
        textwrap.dedent("".join(lines[i : i + count])) == textwrap.dedent(sample)
        for i in range(len(lines))
    )


def pattern_of(output):
    lines = [r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in output]
    return "".join(lines)


def commands_in(text):
    for part in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *output = part.rstrip("\n").split("\n")
        yield command.replace("scripts/poolproof", "poolproof"), output


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


class ManualTest(CommandTest):
    def test_each_sample_comes_from_a_tested_file(self):
        for page, source, language, text in blocks():
            if source or language in ("cpp", "python", "cmake"):
                with self.subTest(page=page, sample=text[:60]):
                    self.assertTrue(source, "the block does not name its file")
                    self.assertTrue(is_part_of(text, (ROOT / source).read_text(encoding="utf-8")))

    def test_console_sessions(self):
        """Sessions that need the Python package run where it is installed."""
        has_package = shutil.which("poolproof-onnx")
        for page, _, language, text in blocks():
            if language != "console" or ("poolproof-onnx" in text and not has_package):
                continue
            folder = self.folder / page.stem
            if not folder.exists():
                folder.mkdir()
                for name in ("examples", "tests"):
                    (folder / name).symlink_to(ROOT / name)
            for command, output in commands_in(text):
                with self.subTest(page=page, command=command):
                    done = subprocess.run(
                        command,
                        shell=True,
                        cwd=folder,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT,
                        encoding="utf-8",
                    )
                    self.assertTrue(re.fullmatch(pattern_of(output), done.stdout), done.stdout)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
            for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", re.sub(r"`[^`\n]*`", "", prose)):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))
