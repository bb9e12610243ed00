"""What an operation is made of."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tenure.core.refusal import Refusal, invalid, quoted, suggestion

MAX_PAGE = 1000
MAX_BODY = 1 << 20
MAX_LARGE_BODY = 512 << 20
# `{name}` in a route's path, or `{name:path}` if the value may hold slashes.
PATH_FIELD = re.compile(r"\{(\w+)(:path)?\}")


class Reply(BaseModel):
    """An answer. Fields that a newer server adds are kept."""

    model_config = ConfigDict(defer_build=True, extra="allow")


class Input(BaseModel):
    """A request, or a part of one. In a change, an absent field is kept and null clears it."""

    model_config = ConfigDict(defer_build=True, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, document: object) -> Self:
        """Like the constructor, but bad input is a refusal that names the place."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise _explain(error) from None

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_keys(cls, document: object) -> object:
        for key in document if isinstance(document, dict) else ():
            if key not in cls.__pydantic_fields__:
                known = list(cls.__pydantic_fields__)
                hint = suggestion(str(key), known) or f" Known: {', '.join(known) or 'none'}."
                raise ValueError(f"Unknown key {quoted(key)}.{hint}")
        return document


class Route(NamedTuple):
    """Fields named in the path travel there; the rest go in the query or in a JSON body.

    An `internal` one serves only Tenure's own portal or command line. It is not exported, and any
    release may change it.
    """

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    status: int = 200
    max_body: int = MAX_BODY
    internal: bool = False

    @property
    def path_fields(self) -> set[str]:
        return {name for name, _ in PATH_FIELD.findall(self.path)}

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")


class Role(Enum):
    """Each role includes those after it."""

    ADMINISTRATOR = "administrators"
    MANAGER = "the project's PI and managers, and administrators"
    OWNER = "the user concerned, whoever manages it, and administrators"
    MEMBER = "the project's members and managers, and administrators"
    ANYONE = "anyone signed in"


class Access(NamedTuple):
    """The least role that may call, toward the record that the field `of` names."""

    role: Role
    of: Literal["project", "allocation", "lease", "user"] | None = None


ADMINISTRATORS = Access(Role.ADMINISTRATOR)
# The handler narrows the answer, or the action, to what is the caller's.
SIGNED_IN = Access(Role.ANYONE)

R = TypeVar("R", bound=Reply)


class Operation(Input, Generic[R]):
    route: ClassVar[Route]
    access: ClassVar[Access]


class BackEndOperation:
    """Marks an operation that a connector answers, by asking a cluster."""


class Page(Reply, Generic[R]):
    items: list[R]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")


class Listing(Operation[Page[R]], Generic[R]):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    after: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None


class Removed(Reply):
    removed: str


class Endpoint(ABC):
    """Something that carries operations out: a server, or a database opened directly."""

    @abstractmethod
    def call(self, operation: Operation[R], key: str | None = None) -> R:
        """The reply, or a raised `Refusal`. A write repeated with the same key happens once."""

    def each(self, listing: Listing[R]) -> Iterator[R]:
        """Every row of a list, fetched a page at a time."""
        if not gives(listing, "limit"):
            listing = listing.model_copy(update={"limit": MAX_PAGE})
        while True:
            page = self.call(listing)
            yield from page.items
            if page.next is None:
                return
            listing = listing.model_copy(update={"after": page.next})


def gives(request: Input, field: str) -> bool:
    """Whether the field was sent, if only as null."""
    return field in request.model_fields_set


def reply_type(operation: type[Operation[R]]) -> type[R]:
    return _reply_type(operation)


@cache
def _reply_type(operation: type[Operation[Any]]) -> type[Any]:
    for base in operation.__mro__:
        generic = getattr(base, "__pydantic_generic_metadata__", None)
        if generic and generic["origin"] in (Operation, Listing):
            (reply,) = generic["args"]
            return reply if generic["origin"] is Operation else Page[reply]  # type: ignore[valid-type]
    raise TypeError(f"{operation.__name__} declares no reply")


def _explain(error: ValidationError) -> Refusal:
    problem = error.errors(include_url=False)[0]
    place = "".join(
        f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in problem["loc"]
    ).lstrip(".")
    if problem["type"] == "missing":
        message = "This is required."
    elif problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"Expected keys and values, not {quoted(problem['input'])}."
    elif problem["type"] in ("int_type", "int_parsing", "int_from_float"):
        message = f"Expected a whole number, not {quoted(problem['input'])}."
    elif problem["type"] == "too_short":
        message = "This list cannot be empty."
    else:
        message = f"{problem['msg']}, not {quoted(problem['input'])}."
    return invalid(message, field=place).at(place) if place else invalid(message)
