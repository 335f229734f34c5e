"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """The input was refused. The message is one line: the cause, then the mend."""


class SeveralSeriesError(InputError):
    """A folder holds several PET series. `choices` describes each, by its UID."""

    def __init__(self, message: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.choices = choices


class RunError(RuntimeError):
    """The input was accepted but the work could not be finished."""


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


@contextmanager
def refusing(what: str, mend: str, *, hiding: Path | None = None) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into an InputError. `hiding` is a path to keep out of it."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = error.strerror if isinstance(error, OSError) and error.strerror else one_line(error)
        if hiding and hiding.name.split(".")[0] in detail:
            detail = type(error).__name__
        raise InputError(f"{what} ({detail[:160]}); {mend}") from error
