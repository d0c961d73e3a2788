"""What the library uses after a call has returned: borrowed arrays, and readers.

Each handle keeps its loans alive. A release callback could not, once Python has begun to exit.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from types import TracebackType
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from .arguments import lower
from .library import ffi, lib

# Gives the matrix at a position, and the names of its columns.
Read = Callable[[int], tuple[NDArray[Any], Sequence[str] | None]]

_BAGS = ffi.typeof("dk_bags *")
_loans: WeakKeyDictionary[Any, list[object]] = WeakKeyDictionary()


class _Reading(threading.local):
    """What a reader raised, until the call that it failed has returned."""

    failure: BaseException | None = None


_reading = _Reading()


def lend(handle: Any, owner: object) -> None:
    _loans[handle] = [owner]


def pass_on(name: str, arguments: Iterable[object], made: Any) -> None:
    """Bags that share the points of others share their loans. Encoded points are new."""
    if _loans and ffi.typeof(made) is _BAGS and name != "dk_encode":
        flat = [one for each in arguments for one in (each if isinstance(each, list) else [each])]
        if loans := [
            loan for one in flat if isinstance(one, ffi.CData) for loan in _loans.get(one, ())
        ]:
            _loans[made] = loans


def with_cause(error: BaseException) -> BaseException:
    """The library's error, caused by what the reader raised. Ctrl-C stays what it is."""
    failure, _reading.failure = _reading.failure, None
    if failure is None:
        return error
    error.__cause__ = failure
    return error if isinstance(failure, Exception) else failure


def _on_read(user_data: object, bag: int, slot: object) -> None:
    try:
        read: Read = ffi.from_handle(user_data)
        kept: list[object] = []
        given = read(bag)
        types = ffi.typeof(lib.dk_slot_fill).args[1:]
        lib.dk_slot_fill(slot, *(lower(*pair, kept) for pair in zip(given, types, strict=True)))
    except Exception as failure:
        _reading.failure = failure
        lib.dk_slot_fail(slot, f"{type(failure).__name__}: {failure}".encode(errors="replace"))


def _keep(_: type, failure: BaseException, traceback: TracebackType | None) -> None:
    _reading.failure = failure.with_traceback(traceback)


ON_READ = ffi.callback("dk_read_callback", _on_read, onerror=_keep)
