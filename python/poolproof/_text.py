"""Text from outside, made safe to show."""


def printable(text: str) -> str:
    r"""Writes control characters, and those that reorder or hide text, as `\x1b` or `\u202e`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
