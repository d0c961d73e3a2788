"""Where calls run."""

from ._native import calls
from ._report import Report


def configure(
    *, threads: int | None = None, device: str | None = None, instruction_set: str | None = None
) -> None:
    """Set where later calls of this process run. What is left out returns to its default.

    A single call takes the same keywords.

    Parameters
    ----------
    threads
        How many threads a call may use. The default is one for each core.
    device
        `"cpu"`, which is the default, or `"cuda"`.
    instruction_set
        The CPU's vector code. The default is the widest that it has.
    """
    given = {"threads": threads, "device": device, "instruction_set": instruction_set}
    settings = {key: value for key, value in given.items() if value is not None}
    # A setting that the library refuses must not be kept.
    calls.cached_context(**settings)
    calls.context_defaults = settings


def info(**keywords: str | int) -> Report:
    """The `device`, `instruction_set` and `threads` of a call that has these keywords."""
    return Report._read(calls.call("dk_context_describe", calls.context_for(**keywords)))
