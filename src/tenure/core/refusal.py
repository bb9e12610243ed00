"""The one way in which Tenure says no."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Literal, Self

Code = Literal[
    "membership",
    "term",
    "grant",
    "budget",
    "quota",
    "policy",
    "busy",
    "unsatisfiable",
    "conflict",
    "not_found",
    "forbidden",
    "unauthenticated",
    "invalid",
    "rate_limit",
]


class Refusal(Exception):
    """A typed "no": which rule, the numbers, and what would succeed.

    Programs branch on `code` and read `details`; people read `message`. A decision returns a
    refusal as a value, and whoever cannot go on raises it.
    """

    def __init__(self, code: Code, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def adding(self, sentence: str, **details: Any) -> Self:
        """The same refusal with one more thing to say."""
        return type(self)(self.code, f"{self.message} {sentence}", **self.details | details)

    def at(self, place: str) -> Self:
        """The same refusal, saying where in the input it arose."""
        return type(self)(self.code, f"{place}: {self.message}", **self.details)

    def to_json(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": self.message, **self.details}}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        return cls(**document["error"])


class Unreachable(Exception):
    """A server or a database did not answer. A write may or may not have happened."""

    def to_json(self) -> dict[str, Any]:
        return {"error": {"code": "unreachable", "message": str(self)}}


def invalid(message: str, **details: Any) -> Refusal:
    """Bad input."""
    return Refusal("invalid", message, **details)


def quoted(text: object, longest: int = 60) -> str:
    """Someone's input, made short and printable enough to repeat in a message."""
    text = str(text)
    return repr(text if len(text) <= longest else text[:longest] + "…")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known word; or nothing."""
    nearest = get_close_matches(word[:100].lower(), list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
