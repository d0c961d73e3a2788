"""Count the instructions in the hot loops of a disassembly, and hold them to their limits.

Usage: count_instructions.py SASS...
"""

import re
import sys
from pathlib import Path

# For each kernel, what it does, and the most instructions that it may take for a pair of points.
LIMITS = {
    "gaussian_split1": ("Gaussian Gram, up to 16 features", 8.0),
    "gaussian_split2": ("Gaussian Gram, up to 32 features", 9.0),
    "gaussian_split8": ("Gaussian Gram, up to 128 features", 22.0),
    "gram_split_deep": ("any Gram, above 128 features, for each feature", 0.17),
    "gradient_folded1": ("Gaussian gradient, up to 16 features", 15.0),
    "gradient_folded2": ("Gaussian gradient, up to 32 features", 25.0),
}
# Multiply-adds that one lane does in an HMMA, and products of halves for each feature of a pair.
LANE_PRODUCTS, HALF_PRODUCTS = 16 * 8 * 16 // 32, 4
INSTRUCTION = re.compile(r"^\s*/\*([0-9a-f]{4,})\*/\s+(.*?);", re.MULTILINE)
BRANCH = re.compile(r"\bBRA\b.*\b0x([0-9a-f]+)")


def kernels(sass: str) -> dict[str, dict[int, str]]:
    """Each kernel's instructions, by address."""
    return {
        part.split()[0]: {int(address, 16): text for address, text in INSTRUCTION.findall(part)}
        for part in sass.split("Function : ")[1:]
    }


def hot_loop(code: dict[int, str]) -> list[str]:
    """The shortest loop that uses the tensor cores."""
    loops = [
        [text for address, text in code.items() if int(branch[1], 16) <= address <= end]
        for end, last in code.items()
        if (branch := BRANCH.search(last))
    ]
    return min((loop for loop in loops if any("HMMA" in text for text in loop)), key=len)


def for_each_pair(name: str, code: dict[int, str]) -> float:
    """A Gaussian's loop has one exponential for each of a lane's pairs."""
    loop = hot_loop(code)
    if name.endswith("deep"):
        return len(loop) / (sum("HMMA" in text for text in loop) * LANE_PRODUCTS / HALF_PRODUCTS)
    return len(loop) / sum("MUFU.EX2" in text for text in loop)


def main() -> None:
    chips = {Path(path).stem: kernels(Path(path).read_text()) for path in sys.argv[1:]}
    print("| instructions for a pair of points |", " | ".join(chips), "| limit |")
    print("| --- |" + " ---: |" * (len(chips) + 1))
    failures = []
    for name, (work, limit) in LIMITS.items():
        counts = [for_each_pair(name, code[name]) for code in chips.values()]
        print(f"| {work} |", " | ".join(f"{count:.3g}" for count in counts), f"| {limit:g} |")
        if max(counts) > limit:
            failures.append(f"{name} is over its limit")
    for chip, code in chips.items():
        for name in filter(re.compile("_(plain|split|folded)").search, code):
            for wanted in ("HMMA.16816.F32", "MUFU.EX2"):
                if not any(wanted in text for text in code[name].values()):
                    failures.append(f"{name} lacks {wanted} on {chip}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
