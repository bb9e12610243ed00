"""The `handler` connector of a site file. It is checked whole, so it is registered whole."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from tenure.contract.fields import Duration, Text
from tenure.contract.operation import Input
from tenure.core.refusal import Refusal, quoted, suggestion
from tenure.core.times import DAY
from tenure.formats.times import parse_duration

MACHINE = "machine"
_OTHER_TYPES = ("network",)
OPERATIONS = ("create", "modify", "undo", "delete", "status")


def _at_most_a_day(text: str) -> str:
    try:
        seconds = parse_duration(text)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None
    if seconds > DAY:
        raise ValueError(f"{quoted(text)} is more than a day.")
    return text


def _names_a_program(words: list[str]) -> list[str]:
    if not words[0] or words[0].startswith("-"):
        raise ValueError(f"{quoted(words[0])} cannot be a program.")
    return words


Command = Annotated[
    list[Text],
    Field(min_length=1, max_length=100, description="A program and its arguments."),
    AfterValidator(_names_a_program),
]
ActionName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$", max_length=64)]
Interval = Annotated[Duration, AfterValidator(_at_most_a_day)]
Retries = Annotated[int, Field(ge=0, le=100)]


class Handlers(Input):
    """The commands for one resource type. Each is given the lease as JSON on standard input."""

    create: Command = Field(description="The command that makes an instance.")
    modify: Command = Field(description="The command that changes one.")
    delete: Command = Field(description="The command that removes one.")
    undo: Command | None = Field(None, description="The command that takes back a failed `modify`.")
    status: Command | None = Field(None, description="The command that says which instances exist.")
    actions: dict[ActionName, Command] = Field(
        {}, description="Further commands, by a name such as `reboot`."
    )
    timeout: Interval | None = Field(
        None, description="For one run. By default, the machines' own, or 10m."
    )
    retries: Retries | None = Field(
        None, description="Of a failed run. By default, the machines' own, or 2."
    )

    @field_validator("actions")
    @classmethod
    def _are_no_operations(cls, actions: dict[str, list[str]]) -> dict[str, list[str]]:
        if taken := [name for name in actions if name in OPERATIONS]:
            raise ValueError(f"An action cannot be called {taken[0]}.")
        return actions


class HandlerSettings(Handlers):
    kind: Literal["handler"] = Field(description="Which connector this is.")
    mode: Literal["manage", "observe"] = Field(
        "manage", description="With `observe` it runs only `status`, and reports."
    )
    types: dict[str, Handlers] = Field({}, description="For what is not a machine.")
    directory: Text | None = Field(
        None, description="Where the commands run. By default, beside the site file."
    )
    parallel: int = Field(10, ge=1, le=200, description="How many handlers may run at once.")
    status_every: Interval = Field("1m", description="How often `status` is run.")

    @field_validator("types")
    @classmethod
    def _are_free_types(cls, types: dict[str, Handlers]) -> dict[str, Handlers]:
        for type_ in types:
            if type_ == MACHINE:
                raise ValueError("Machines have their handlers already, beside `kind`.")
            if type_ not in _OTHER_TYPES:
                hint = suggestion(type_, _OTHER_TYPES) or f" Known: {', '.join(_OTHER_TYPES)}."
                raise ValueError(f"{quoted(type_)} is not a resource type.{hint}")
        return types
