"""Idempotency keys, which must survive the trip in an HTTP header."""

from tenure.core.refusal import invalid, quoted

KEY_HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 255


def parse_key(text: str) -> str:
    key = text.strip(" ")
    if not 0 < len(key) <= MAX_KEY_LENGTH or not key.isprintable():
        raise invalid(
            f"An idempotency key is 1 to {MAX_KEY_LENGTH} printable characters, "
            f"and {quoted(text)} is not."
        )
    return key
