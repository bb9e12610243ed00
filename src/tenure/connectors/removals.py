"""The stop on mass removal: a fault in the records must not lock everyone out."""

from collections.abc import Set

# An allocation, or whatever stands for it in the back end, and a person.
Access = tuple[str, str]

_ALWAYS_ALLOWED = 5


def objection_to_removing(lost: Set[Access], present: int, percent: int) -> str | None:
    """A few people, one person, or the people of one allocation may always go."""
    is_ordinary = len(lost) <= _ALWAYS_ALLOWED or any(
        len(set(side)) == 1 for side in zip(*lost, strict=True)
    )
    if is_ordinary or len(lost) * 100 <= present * percent:
        return None
    return f"{len(lost):,} of {present:,} members would lose access, which is over {percent}%."
