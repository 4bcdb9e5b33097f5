"""What the commands print."""

import json
from typing import Any

from poolproof._text import printable


def print_json(document: Any) -> None:
    """Prints ASCII, whatever the document's strings hold."""
    print(json.dumps(document, indent=2, allow_nan=False))


def print_line(line: str = "") -> None:
    """Prints one line that may hold names from a file."""
    print(printable(line))
