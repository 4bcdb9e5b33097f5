"""`poolproof atlas`, from outside."""

import html
import re
import shlex

from harness import CommandTest


class AtlasTest(CommandTest):
    def test_the_page_agrees_with_the_json_and_with_explain(self):
        atlas = self.answer("atlas", "--out", "atlas.html")
        self.assertEqual(atlas["format_version"], 1)
        page = (self.folder / "atlas.html").read_text(encoding="utf-8")
        cards = dict(re.findall(r"<article id='(\w+)'(.*?)</article>", page, re.DOTALL))
        self.assertEqual(list(cards), [cause["cause_id"] for cause in atlas["causes"]])
        for cause in atlas["causes"]:
            with self.subTest(cause=cause["cause_id"]):
                commands = re.findall(r"<pre>(.*?)</pre>", cards[cause["cause_id"]], re.DOTALL)
                # `explain` has no way to hold a node against a runtime.
                against_runtime = cause["example"]["baseline"].startswith("onnxruntime")
                self.assertEqual(len(commands), 0 if against_runtime else 1)
                for command in commands:
                    self.check_example(cause, html.unescape(command).replace("\\\n", ""))

    def check_example(self, cause, command):
        (target,) = self.answer(*shlex.split(command)[1:])["targets"]
        self.assertEqual(target["cause_id"], cause["cause_id"])
        for key in ("target", "verdict", "shape", "evidence"):
            self.assertEqual(target[key], cause["example"][key])
        if target["rewrite"]:
            self.assertIn(f"`{target['rewrite']['name']}`", cause["remedy"])

    def test_the_terminal_gives_each_cause_in_full(self):
        text = self.call("atlas").stdout
        self.assert_has(
            text,
            "wrong_pad_entry: divisor",
            "ONNX Runtime 1.21.1 to 1.24.4 against PyTorch, opsets: ≥ 19",
        )
        causes = int(re.search(r"^(\d+) causes in", text, re.MULTILINE)[1])
        for label in ("when", "example", "affects", "remedy"):
            self.assertEqual(text.count(f"\n  {label}  "), causes)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_a_file_that_cannot_be_written_is_refused(self):
        self.assert_refused(["atlas", "--out", "atlas.pdf"], "must end in .html, .json or .md")
        self.assert_refused(["atlas", "--out", "missing/atlas.html"], "missing/atlas.html")
