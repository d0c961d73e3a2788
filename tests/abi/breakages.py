"""Shows that check.py notices each kind of breaking change, and lets additions pass.

usage: breakages.py LIBRARY
"""

import re
import sys
from dataclasses import replace

from check import Interface

# The part to change, a pattern, its replacement, and what the check must then name, if anything.
CHANGES = [
    ("symbols", r"\bdk_gram\b", "dk_gram2", "symbol dk_gram"),
    ("header", r"void dk_bags_free\(.*", "", "dk_bags_free"),
    ("header", r"uint32_t (dk_abi_version)", r"uint64_t \1", "dk_abi_version"),
    ("header", r"(dk_kernel_gaussian\()double", r"\1float", "dk_kernel_gaussian"),
    ("header", r"(dk_kernel_gaussian\()", r"\1int32_t flags, ", "dk_kernel_gaussian"),
    ("header", r"(const dk_bags \*a,)(\s+)(const dk_bags \*b,)", r"\3\2\1", "*a, const dk_bags *b"),
    ("header", r"(\} dk_matrix;)", r"int32_t flags; \1", "} dk_matrix;"),
    ("header", r"(size_t rows;)(\s+)(size_t cols;)", r"\3\2\1", "size_t rows; size_t cols;"),
    ("header", r"int32_t dtype;", "int64_t dtype;", "int32_t dtype;"),
    ("header", r"int32_t dk_status;", "int16_t dk_status;", "int32_t dk_status"),
    ("header", r"double fraction\)", "float fraction)", "dk_progress_callback"),
    ("header", r"#define DK_F32 2", "#define DK_F32 5", "DK_F32"),
    ("header", r"#define DK_ERROR_IO 6", "#define DK_ERROR_IO 11", "DK_ERROR_IO"),
    ("header", r"#define DK_ERROR_DATA 3", "", "DK_ERROR_DATA"),
    ("manual", r"\| `threads` \|", "| `workers` |", "context: threads"),
    ("manual", r"ridge, smoother, ", "ridge, ", "learner = smoother"),
    ("manual", r"It also takes the options of \[predict\]", "", "fitted: type"),
    ("symbols", r"\bdk_gram\b", "dk_gram dk_new", None),
    ("header", r"(void dk_bags_free)", r"void dk_new(void); /* A comment. */ \1", None),
    ("header", r"(#define DK_OK 0)", r"\1\n#define DK_ERROR_NEW 11", None),
    ("header", r"(#define DK_ABI_VERSION )", r"\g<1>9", None),
    ("manual", r"(\| `threads` \|)", r"| `new` | 0 or 1 | 0 | New. |\n\1", None),
    ("manual", r"ridge, smoother, ", "ridge, smoother, new, ", None),
]


def main(library: str) -> None:
    interface = Interface.of(library)
    released = interface.facts()
    for part, pattern, replacement, named in CHANGES:
        text, found = re.subn(pattern, replacement, getattr(interface, part), count=1)
        broken = replace(interface, **{part: text}).broken(released)
        if not (found and (any(named in fact for fact in broken) if named else not broken)):
            sys.exit(f"changing {pattern} in the {part} ({found} found) gave {broken}")
    breaking = sum(change[3] is not None for change in CHANGES)
    print(f"abi: {breaking} breaking changes fail, and {len(CHANGES) - breaking} additions pass")


if __name__ == "__main__":
    main(sys.argv[1])
