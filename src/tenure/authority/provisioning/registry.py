"""Which command serves each operation on each resource type."""

from typing import NamedTuple

from tenure.contract.handler_settings import MACHINE, OPERATIONS, HandlerSettings
from tenure.core.times import MINUTE
from tenure.formats.times import parse_duration

_DEFAULT_TIMEOUT = 10 * MINUTE
_DEFAULT_RETRIES = 2


class Command(NamedTuple):
    words: list[str]
    directory: str | None
    timeout: int


class Registered(NamedTuple):
    """One resource type's handlers."""

    commands: dict[str, Command]
    actions: list[str]
    retries: int

    def command(self, operation: str) -> Command | None:
        stand_in = self.commands.get("modify") if operation == "undo" else None
        return self.commands.get(operation, stand_in)


UNREGISTERED = Registered({}, [], 0)


def registry_of(settings: HandlerSettings) -> dict[str, Registered]:
    registry = {}
    for type_, own in {MACHINE: settings, **settings.types}.items():
        stated = own.timeout or settings.timeout
        timeout = parse_duration(stated) if stated else _DEFAULT_TIMEOUT
        named = own.model_dump(include=set(OPERATIONS), exclude_none=True)
        registry[type_] = Registered(
            {
                operation: Command(words, settings.directory, timeout)
                for operation, words in (named | own.actions).items()
            },
            list(own.actions),
            next(n for n in (own.retries, settings.retries, _DEFAULT_RETRIES) if n is not None),
        )
    return registry
