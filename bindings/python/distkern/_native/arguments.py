"""Python's values as the C type that the header gives each parameter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .library import ffi, lib

DTYPES = {
    "float64": lib.DK_F64,
    "float32": lib.DK_F32,
    "float16": lib.DK_F16,
    "bfloat16": lib.DK_BF16,
}
_BY_CHARACTER = {"d": lib.DK_F64, "f": lib.DK_F32}
_ADDRESS = ffi.typeof("void *")
_ARRAYS = {"double": np.float64, "int32_t": np.int32, "uint64_t": np.uint64, "size_t": np.uintp}


class Coded(NamedTuple):
    """A long list of texts, as its distinct ones and each row's position among them."""

    texts: Sequence[str]
    codes: NDArray[np.intp]


def _encoded(text: str | bytes) -> bytes:
    raw = text if isinstance(text, bytes) else text.encode()
    if b"\0" in raw:
        raise ValueError(f"the text {text!r} holds a NUL character")
    return raw


def _texts(values: Sequence[str] | Coded, kept: list[object]) -> object:
    texts, codes = values if isinstance(values, Coded) else (values, slice(None))
    parts = [_encoded(text) for text in texts]
    joined = ffi.new("char[]", b"\0".join(parts))
    lengths = np.array([len(part) + 1 for part in parts], dtype=np.uintp)
    starts = np.cumsum(lengths) - lengths + np.uintp(int(ffi.cast("uintptr_t", joined)))
    kept.append(joined)
    return ffi.from_buffer("char *[]", starts[codes])


def _matrix(array: NDArray[Any]) -> tuple[object, ...]:
    """The fields of a `dk_matrix` that views the array, which `readable` has passed."""
    (rows, columns), (down, across), size = array.shape, array.strides, array.itemsize
    dtype = _BY_CHARACTER.get(array.dtype.char) or DTYPES[array.dtype.name]
    return ffi.cast(_ADDRESS, array.ctypes.data), dtype, rows, columns, down // size, across // size


def readable(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if the library can read it in place, or else a copy in doubles."""
    dtype = array.dtype
    known = dtype.char in _BY_CHARACTER or dtype.name in DTYPES
    return array if known and dtype.isnative and array.flags.aligned else array.astype(np.float64)


def lower(value: Any, ctype: Any, kept: list[object]) -> object:
    """What the result points to, but does not own, goes into `kept`."""
    if ctype.kind != "pointer":
        return value
    if value is None:
        return ffi.NULL
    target = ctype.item.cname
    if target == "char":
        return _encoded(value)
    if target == "char *":
        return _texts(value, kept)
    if target in ("dk_matrix", "dk_matrix_mut"):
        arrays = value if isinstance(value, list) else [value]
        return ffi.new(f"{target}[]", [_matrix(array) for array in arrays])
    if target in _ARRAYS:
        # An output that has this type already is not copied, so the library fills the caller's.
        return ffi.from_buffer(f"{target}[]", np.require(value, _ARRAYS[target], ["C", "A"]))
    if target == "void":
        return value if isinstance(value, ffi.CData) else ffi.from_buffer(value)
    if isinstance(value, list):
        return [_handle(each, ctype.item) for each in value]
    return _handle(value, ctype)


def _handle(value: object, ctype: Any) -> object:
    handle = getattr(value, "_handle", value)
    if not isinstance(handle, ffi.CData) or ffi.typeof(handle) is not ctype:
        wanted = ctype.item.cname.removeprefix("dk_").capitalize()
        raise TypeError(f"expected distkern.{wanted}, not {type(value).__name__}")
    return handle
