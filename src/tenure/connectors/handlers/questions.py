"""Asking many things of handlers at once, so that one that hangs holds up no other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar

from tenure.connectors.handlers.running import in_background

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")

# By topic: the questions that this process has asked, and whose answers nobody has had yet.
_unanswered: defaultdict[Hashable, dict[Any, Future[Any]]] = defaultdict(dict)


def ask_all(
    topic: Hashable, questions: Mapping[Key, Callable[[], Answer]], parallel: int, patience: int
) -> dict[Key, Answer | None]:
    """The answers that come in time. A later call gets the rest, without asking again."""
    asked, new = _unanswered[topic], []
    running = {future for future in asked.values() if not future.done()}
    for key, question in questions.items():
        if key not in asked:
            while len(running) >= parallel:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            asked[key] = in_background(question)
            running.add(asked[key])
            new.append(asked[key])
    wait(new, patience)
    answers = {key: asked.pop(key).result() for key in list(asked) if asked[key].done()}
    return {key: answers[key] for key in questions if key in answers}
