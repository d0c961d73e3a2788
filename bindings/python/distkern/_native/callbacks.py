"""Ctrl-C, progress and warnings, which reach Python through the library's two callbacks."""

import inspect
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, Self

from .library import decoded, ffi

Progress = Callable[[str, float], object]
_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]


class DistkernWarning(UserWarning):
    """Something that did not stop a call, but that its user should know."""

    __module__ = "distkern"


class _Current(threading.local):
    """The callbacks run on the calling thread, and may call the library in their turn."""

    listener: "Listener"


_current = _Current()


class Listener:
    """Hears the callbacks of one call, and keeps what they raise until it has returned."""

    def __init__(self, progress: Progress | bool | None) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError("progress must be True, or a function of a stage and a fraction")
        self._bar = _Bar() if progress is True else None
        self.progress = self._bar or (progress if callable(progress) else None)
        self.messages: list[str] = []
        self.failure: BaseException | None = None

    def __enter__(self) -> Self:
        self._outer: Listener = getattr(_current, "listener", self)
        _current.listener = self
        return self

    def __exit__(self, *raised: object) -> None:
        _current.listener = self._outer
        del self._outer
        if self._bar:
            self._bar.close(finished=raised[0] is None)
        for message in self.messages:
            warnings.warn(message, DistkernWarning, stacklevel=_first_outside())


class _Bar:
    def __init__(self) -> None:
        from tqdm.auto import tqdm

        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        self._bar: Any = tqdm(total=1.0, bar_format=layout, miniters=0)

    def __call__(self, stage: str, fraction: float) -> None:
        self._bar.set_description(stage, refresh=False)
        self._bar.update(fraction - self._bar.n)

    def close(self, finished: bool) -> None:
        if finished:
            self._bar.n = 1.0
        self._bar.close()


def _first_outside() -> int:
    """The `stacklevel` of the user's own line, as seen from the caller of this function."""
    frame: FrameType | None = inspect.currentframe()
    level = 0
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return level


def _keep(_: type, failure: BaseException, traceback: TracebackType | None) -> None:
    # Python raises KeyboardInterrupt as it enters a callback, where no `try` could catch it yet.
    _current.listener.failure = failure.with_traceback(traceback)


def _on_progress(_: object, stage: object, fraction: float) -> bool:
    listener = _current.listener
    if listener.progress and not listener.failure:
        listener.progress(decoded(stage), fraction)
    return listener.failure is not None


def _on_warning(_: object, message: object) -> None:
    _current.listener.messages.append(decoded(message))


ON_PROGRESS = ffi.callback("dk_progress_callback", _on_progress, error=1, onerror=_keep)
ON_WARNING = ffi.callback("dk_warning_callback", _on_warning, onerror=_keep)
