"""The one way into the library. cffi releases the GIL for the length of each call."""

import numbers
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from . import loans
from .arguments import lower
from .callbacks import ON_PROGRESS, ON_WARNING, Listener
from .library import decoded, ffi, lib

# A pointer to one of the library's objects, which frees it when Python drops the pointer.
Handle = Any

_ERRORS: dict[int, type[BaseException]] = {
    lib.DK_ERROR_ARGUMENT: ValueError,
    lib.DK_ERROR_OPTION: ValueError,
    lib.DK_ERROR_DATA: ValueError,
    lib.DK_ERROR_MEMORY: MemoryError,
    lib.DK_ERROR_CANCELLED: KeyboardInterrupt,
    lib.DK_ERROR_IO: OSError,
    lib.DK_ERROR_FORMAT: ValueError,
    lib.DK_ERROR_NUMERICAL: ArithmeticError,
}
_CONTEXT, _OPTIONS = ffi.typeof("dk_context *"), ffi.typeof("dk_options *")

CONTEXT_OPTIONS = ("threads", "device", "instruction_set")
context_defaults: dict[str, Any] = {}


@cache
def _signature(name: str) -> tuple[Any, tuple[Any, ...], Any]:
    """A function, the types of its parameters, and that of the handle that it makes, if any."""
    function = getattr(lib, name)
    *types, last = ffi.typeof(function).args
    if last.cname.startswith("dk_") and last.cname.endswith("* *"):
        return function, tuple(types), last
    return function, (*types, last), None


def call(name: str, *arguments: object) -> Handle:
    """Calls a C function and raises if it fails. If it ends in a new handle, that is returned."""
    function, types, made = _signature(name)
    kept: list[object] = []
    lowered = [lower(value, ctype, kept) for value, ctype in zip(arguments, types, strict=True)]
    if made is None:
        return check(function(*lowered))
    out = ffi.new(made)
    check(function(*lowered, out))
    handle = ffi.gc(out[0], getattr(lib, f"{made.item.item.cname}_free"))
    loans.pass_on(name, lowered, handle)
    return handle


def check(status: int) -> None:
    if status == lib.DK_OK:
        return
    message = decoded(lib.dk_last_error())
    if status == lib.DK_ERROR_IO and (code := re.search(r" \(os error (\d+)\)$", message)):
        # The system's number picks a subclass, such as FileNotFoundError. Windows reads the last.
        raise OSError(int(code[1]), message[: code.start()], None, int(code[1]))
    raise loans.with_cause(_ERRORS.get(status, RuntimeError)(message))


def compute(name: str, options: Mapping[str, Any], *arguments: object) -> Handle:
    """`call` with the user's keywords, which fill the parameters for a context and options."""
    settings = dict(options)
    listener = Listener(settings.pop("progress", None))
    context = context_for(**{key: settings.pop(key) for key in CONTEXT_OPTIONS if key in settings})
    native = _native_options(settings)
    lib.dk_options_set_progress(native, ON_PROGRESS, ffi.NULL)
    lib.dk_options_set_warning(native, ON_WARNING, ffi.NULL)
    given = list(arguments)
    for position, ctype in enumerate(_signature(name)[1]):
        if ctype is _CONTEXT or ctype is _OPTIONS:
            given.insert(position, context if ctype is _CONTEXT else native)
    with listener:
        try:
            made = call(name, *given)
        except KeyboardInterrupt as cancelled:
            raise listener.failure or cancelled from None
        kept = settings.get("when_stopped") == "keep"
        if listener.failure and not (kept and isinstance(listener.failure, KeyboardInterrupt)):
            raise listener.failure
    return made


def where(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that say where to run, for the other calls that one call makes."""
    return {key: options[key] for key in CONTEXT_OPTIONS if key in options}


def context_for(**settings: object) -> Handle:
    given = {key: value for key, value in settings.items() if value is not None}
    return cached_context(**(context_defaults | given))


@lru_cache(maxsize=8)
def cached_context(**settings: Any) -> Handle:
    return call("dk_context_new", _native_options(settings))


def _is_number(value: object) -> bool:
    # NumPy counts a duration as an integer, whatever its unit.
    return isinstance(value, numbers.Real | np.bool_) and not isinstance(value, np.timedelta64)


def _is_text(value: object) -> bool:
    """A kernel travels as its notation."""
    return isinstance(value, str) or hasattr(value, "notation")


def _native_options(settings: Mapping[str, Any]) -> Handle:
    options = call("dk_options_new")
    for name, value in settings.items():
        if value is None:
            continue
        if _is_number(value) or (isinstance(value, np.ndarray) and value.ndim == 0):
            call("dk_options_set_number", options, name, float(value))
        elif _is_text(value):
            call("dk_options_set_text", options, name, str(value))
        elif isinstance(value, Iterable) and not isinstance(value, Mapping):
            _set_list(options, name, np.array(list(value), dtype=object).ravel().tolist())
        else:
            raise TypeError(f"{name} takes numbers or text, not {type(value).__name__}")
    return options


def _set_list(options: Handle, name: str, values: list[Any]) -> None:
    if all(map(_is_text, values)) and values:
        call("dk_options_set_texts", options, name, list(map(str, values)), len(values))
    elif all(map(_is_number, values)):
        call("dk_options_set_numbers", options, name, values, len(values))
    else:
        raise TypeError(f"{name} takes a list of numbers or a list of texts, not {values!r}")
