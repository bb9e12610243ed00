"""Seeded damage to a valid sample: to its bytes, its words, its lines or its structure."""

import copy
import json
import re

from tests.fuzz import values

_TOKEN = re.compile(rb"[0-9]+|[A-Za-z_]+|.", re.DOTALL)
_PIECES = [
    *(str(value).encode() for value in (*values.INTEGERS, *values.TEXTS)),
    *(bytes([byte]) for byte in b"\t\r\n \"#&'()*+,-./:;<=>?@[\\]^{|}\x80\xff"),
]
# Enough for a scan that starts again at each character to run out of time.
_LONG = 60_000


def places_in(document):
    """Each list or mapping in it, with each of its keys."""
    if isinstance(document, dict | list):
        for key in list(document) if isinstance(document, dict) else range(len(document)):
            yield document, key
            yield from places_in(document[key])


def mutated(sample, random):
    """A sample is bytes, or a document that is written as JSON."""
    if not isinstance(sample, bytes):
        if random.random() < 0.85:
            return json.dumps(restructured(sample, random), ensure_ascii=False).encode()
        sample = json.dumps(sample).encode()
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        pieces = sample.splitlines(True) if random.random() < 0.2 else _TOKEN.findall(sample[:9999])
        sample = b"".join(_edited(pieces or [b""], random))
    return sample


def restructured(document, random):
    document = copy.deepcopy(document)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        if not (places := list(places_in(document))):
            break
        (holder, key), (other, other_key) = random.choices(places, k=2)
        value, way = holder[key], random.random()
        if way < 0.15:
            del holder[key]
        elif way < 0.25:
            holder[key] = copy.deepcopy(other[other_key])
        elif way < 0.35 and isinstance(holder, list):
            holder.append(copy.deepcopy(value))
        elif way < 0.35:
            holder[random.choice([*values.TEXTS, str(other_key)])] = holder.pop(key)
        elif way < 0.7 and isinstance(value, str):
            holder[key] = mutated(value.encode(), random).decode(errors="replace")
        elif way < 0.8 and type(value) is int:
            holder[key] = random.choice(values.INTEGERS)
        else:
            holder[key] = copy.deepcopy(random.choice(values.ANYTHING))
    return document


def _edited(pieces, random):
    at, way = random.randrange(len(pieces)), random.random()
    numbers = [place for place, piece in enumerate(pieces) if piece.isdigit()]
    if way < 0.25 and numbers:
        pieces[random.choice(numbers)] = str(random.choice(values.INTEGERS)).encode()
    elif way < 0.45:
        pieces[at] = random.choice(_PIECES)
    elif way < 0.6:
        pieces.insert(at, random.choice(_PIECES))
    elif way < 0.7:
        pieces[at] = random.choice(pieces)
    elif way < 0.8:
        pieces.insert(at, random.choice(pieces))
    elif way < 0.93:
        del pieces[at : at + random.choice([1, 1, 2, 5])]
    elif way < 0.97:
        del pieces[at:]
    else:
        run = b"".join(pieces[at : at + random.choice([1, 1, 2, 3])]) or b" "
        pieces.insert(at, run * (_LONG // len(run)))
    return pieces
