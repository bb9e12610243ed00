"""What lasts for one command line: the form of its output, and whatever it has opened."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Invocation(NamedTuple):
    as_json: bool
    opened: ExitStack
    results: dict[object, Any]


_current: ContextVar[_Invocation] = ContextVar("invocation")


@contextmanager
def begin(as_json: bool, results: Mapping[object, Any] | None = None) -> Iterator[None]:
    """`results` gives some `once` functions their results beforehand."""
    with ExitStack() as opened:
        begun = _Invocation(as_json, opened, dict(results or {}))
        opened.callback(_current.reset, _current.set(begun))
        yield


def wants_json() -> bool:
    return _current.get().as_json


def keep_open(resource: AbstractContextManager[T]) -> T:
    """Enter it now, and leave it when the command ends."""
    return _current.get().opened.enter_context(resource)


def once(function: Callable[[], T]) -> Callable[[], T]:
    """Like `functools.cache`, for the length of the command."""

    @wraps(function)
    def remembered() -> T:
        results = _current.get().results
        if remembered not in results:
            results[remembered] = function()
        result: T = results[remembered]
        return result

    return remembered
