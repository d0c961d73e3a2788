"""What all of the library's objects share: a description, pickling and files."""

import os
from functools import cached_property
from typing import Any, ClassVar, Self

from ._native.calls import Handle, call
from ._native.library import ffi, lib
from ._native.reports import read_one
from ._report import Report

Path = str | bytes | os.PathLike[str]


class Native:
    """Owns a handle of the C type `dk_<_kind>`. It never changes, so threads may share it."""

    _kind: ClassVar[str]
    # The entries of `details` that `repr` shows.
    _shown: ClassVar[tuple[str, ...]] = ()
    # The entries that are lists even with one item, though the same name is one value elsewhere.
    _lists: ClassVar[tuple[str, ...]] = ()
    _handle: Handle

    def __init__(self) -> None:
        raise TypeError(f"make a {type(self).__name__} with one of distkern's functions")

    @classmethod
    def _wrap(cls, handle: Handle, **state: object) -> Self:
        wrapper = object.__new__(cls)
        vars(wrapper).update(state, _handle=handle)
        return wrapper

    @cached_property
    def _description(self) -> Handle:
        return call(f"dk_{self._kind}_describe", self)

    def _fact(self, name: str) -> Any:
        return read_one(self._description, name)

    @cached_property
    def _facts(self) -> Report:
        return Report._read(self._description, None, self._lists)

    @property
    def details(self) -> Report:
        """All that the library knows about this object."""
        return Report._read(self._description, None, self._lists)

    def _title(self) -> str:
        return ""

    def __repr__(self) -> str:
        return self._facts._summary(f"{type(self).__name__}({self._title()})", self._shown)

    def __getstate__(self) -> dict[str, Any]:
        saved = call(f"dk_{self._kind}_to_bytes", self)
        data = bytes(ffi.buffer(lib.dk_bytes_data(saved), lib.dk_bytes_size(saved)))
        cached = ("_description", "_facts")
        return {key: each for key, each in vars(self).items() if key not in cached} | {
            "_handle": data
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        data = state["_handle"]
        vars(self).update(state, _handle=call(f"dk_{self._kind}_from_bytes", data, len(data)))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Saved(Native):
    """An object that has a file format."""

    def save(self, path: Path) -> None:
        """Save to a file that every language of distkern reads.

        After a failure, an earlier file is intact.
        """
        call(f"dk_{self._kind}_save", self, os.fsencode(path))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a file that any language of distkern saved."""
        return cls._wrap(call(f"dk_{cls._kind}_load", os.fsencode(path)))
