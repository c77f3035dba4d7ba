"""The exceptions. The native module describes them in JSON."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Place:
    """A position in an input. All count from 1, and in an iterable `line` is the item's number."""

    source: str
    line: int
    column: int | None


@dataclass(frozen=True)
class Choice:
    """One way to settle a `Question`: a call with `options` as all its keywords.

    It is the call that asked, unless `rebuild` names a table to rebuild. If `is_repeated`, the call that asked is to
    be made again afterwards. It would replace or remove `documents_lost` documents. Its `inputs` are those to load in
    place of the call's own, which no choice needs.
    """

    effect: str
    options: dict[str, Any]
    rebuild: str | None
    is_repeated: bool
    documents_lost: int
    inputs: Sequence[str] = ()

    def __str__(self) -> str:
        keywords = [f"{name}={value!r}" for name, value in self.options.items()]
        if self.rebuild is not None:
            call = f"rebuild({', '.join(['...', repr(self.rebuild), *keywords])})"
        else:
            call = ", ".join(keywords) or "no options"
        return f"{self.effect}: {call}{', then this call again' if self.is_repeated else ''}"


class Error(Exception):
    """Any failure of denest's. Unless it is an `UnfinishedError`, the destination is as it was."""

    place: Place | None = None
    hints: Sequence[str] = ()
    choices: Sequence[Choice] = ()

    def __str__(self) -> str:
        return "\n  ".join([super().__str__(), *self.hints, *map(str, self.choices)])


class Question(Error):
    """The call could mean more than one thing. `choices` has the options for each."""


class InputError(Error, ValueError):
    """An input is malformed, or past a limit."""


class UsageError(Error, ValueError):
    """The options make no sense, whatever the data."""


class FileError(Error, OSError):
    """Reading or writing a file failed."""


class DatabaseError(Error):
    """The destination is damaged, or is not one that this version can use."""


class LockedError(Error):
    """Another connection holds the database's lock."""


class UnfinishedError(Error):
    """A load into Delta tables is recorded, and not yet in all of them. The next load finishes it.

    Or a PostgreSQL server was lost during the commit, and has all of the change or none.
    """


CLASSES: dict[str, type[Error]] = {each.__name__: each for each in Error.__subclasses__()} | {"Error": Error}

# Tracebacks then show the names that one can catch.
for _class in CLASSES.values():
    _class.__module__ = "denest"


@contextmanager
def keeping(**keywords: object) -> Iterator[None]:
    """Adds the keywords of a call that the native module has not seen to the choices that repeat that call."""
    try:
        yield
    except Error as error:
        for choice in error.choices:
            for name, value in keywords.items():
                if value is not None and choice.rebuild is None:
                    choice.options.setdefault(name, value)
        raise


def from_json(text: str) -> BaseException:
    fields = json.loads(text)
    if fields["class"] == "KeyboardInterrupt":
        return KeyboardInterrupt()
    error = CLASSES[fields["class"]](fields["message"])
    error.hints = fields["hints"]
    error.place = Place(*fields["place"]) if fields["place"] else None
    error.choices = [Choice(**{**choice, "options": dict(choice["options"])}) for choice in fields["choices"]]
    return error
