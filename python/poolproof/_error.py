"""The exceptions for bad input, and for a runtime that fails."""

from typing import Literal

ErrorKind = Literal["invalid", "refused", "unsupported", "system"]


class Error(ValueError):
    """Why a call failed. The message names the attribute or file, its value and the limit.

    Attributes:
        kind: `invalid` for malformed input, `refused` for what the target does not accept,
            `unsupported` for what is past poolproof's limits, `system` for memory or a file.
        cause_id: For a refusal, the difference between conventions behind it; otherwise `none`.
        attribute: The attribute or argument at fault, or an empty string.
    """

    def __init__(
        self, message: str, kind: ErrorKind = "invalid", cause_id: str = "none", attribute: str = ""
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.cause_id = cause_id
        self.attribute = attribute


class RunError(Exception):
    """A model did not load, or did not run on one input."""
