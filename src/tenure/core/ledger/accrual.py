"""A total that grows by the second."""


class Accrual:
    """Kept as changes of pace. Asking about one time again costs nothing, whatever was added."""

    __slots__ = ("_changes", "_last_answer", "_last_asked")

    def __init__(self) -> None:
        self._changes: dict[int, int] = {}
        self._last_asked = self._last_answer = 0

    def __bool__(self) -> bool:
        return bool(self._changes)

    def add(self, start: int, end: int, per_second: int) -> None:
        """A negative pace takes an earlier one back."""
        for time, change in ((start, per_second), (end, -per_second)):
            if total := self._changes.pop(time, 0) + change:
                self._changes[time] = total
            self._last_answer += change * max(self._last_asked - time, 0)

    def until(self, time: int) -> int:
        if time != self._last_asked:
            self._last_asked = time
            self._last_answer = sum(n * (time - at) for at, n in self._changes.items() if at < time)
        return self._last_answer
