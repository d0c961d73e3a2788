"""distkern through its C ABI."""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_size_t, c_ssize_t, c_void_p
from dataclasses import asdict
from pathlib import Path

import numpy as np

from kernels import KERNELS
from problem import Answer, Floats, Problem, Run, Work

DTYPES = {"float64": 1, "float32": 2}


class Matrix(ctypes.Structure):
    """Both `dk_matrix` and `dk_matrix_mut`."""

    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("rows", c_size_t),
        ("cols", c_size_t),
        ("row_stride", c_ssize_t),
        ("col_stride", c_ssize_t),
    )


class Entry(ctypes.Structure):
    """`dk_entry`."""

    _fields_ = (
        ("name", c_char_p),
        ("numbers", POINTER(c_double)),
        ("texts", c_void_p),
        ("count", c_size_t),
    )


def view(array: Floats) -> Matrix:
    strides = (stride // array.itemsize for stride in array.strides)
    return Matrix(array.ctypes.data, DTYPES[array.dtype.name], *array.shape, *strides)


HANDLE, OUT, MATRIX = c_void_p, POINTER(c_void_p), POINTER(Matrix)
SIGNATURES: dict[str, list[type]] = {
    "dk_options_new": [OUT],
    "dk_options_set_number": [HANDLE, c_char_p, c_double],
    "dk_options_set_text": [HANDLE, c_char_p, c_char_p],
    "dk_context_new": [HANDLE, OUT],
    "dk_bags_new": [HANDLE, MATRIX, c_void_p, c_size_t, c_void_p, HANDLE, OUT],
    "dk_kernel_gaussian": [c_double, OUT],
    "dk_kernel_parse": [c_char_p, OUT],
    "dk_fit_comparison": [HANDLE, HANDLE, c_char_p, HANDLE, OUT],
    "dk_compare": [HANDLE, HANDLE, HANDLE, HANDLE, HANDLE, MATRIX],
    "dk_comparison_describe": [HANDLE, OUT],
    "dk_labels_numbers": [MATRIX, OUT],
    "dk_fit_model": [HANDLE, HANDLE, HANDLE, HANDLE, HANDLE, OUT],
    "dk_predict": [HANDLE, HANDLE, HANDLE, HANDLE, MATRIX],
    "dk_explain": [HANDLE, HANDLE, HANDLE, HANDLE, MATRIX],
    "dk_model_save": [HANDLE, c_char_p],
    "dk_report_find": [HANDLE, c_char_p, POINTER(Entry)],
    "dk_gram": [HANDLE, HANDLE, HANDLE, HANDLE, HANDLE, MATRIX, OUT],
    "dk_entropy_loss": [HANDLE, HANDLE, HANDLE, HANDLE, HANDLE, POINTER(c_double), MATRIX, OUT],
    "dk_fit_encoder": [HANDLE, HANDLE, HANDLE, OUT],
    "dk_count_bags_sparse": [HANDLE, c_int32, *[c_size_t] * 3, *[c_void_p] * 5, HANDLE, OUT],
    "dk_encode": [HANDLE, HANDLE, HANDLE, HANDLE, OUT],
    "dk_encoder_kernel": [HANDLE, OUT],
    "dk_encoder_items": [HANDLE, OUT],
    "dk_encoder_describe": [HANDLE, OUT],
    "dk_bags_points": [HANDLE, MATRIX],
    "dk_fit_landmarks": [HANDLE, HANDLE, HANDLE, HANDLE, OUT],
    "dk_embed": [HANDLE, HANDLE, HANDLE, HANDLE, MATRIX, OUT],
}


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path.resolve()))
        self._library.dk_last_error.restype = c_char_p

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, name)
        function.argtypes = SIGNATURES[name]
        if function(*arguments) != 0:
            raise RuntimeError(f"{name}: {self._library.dk_last_error().decode()}")

    def numbers(self, report: c_void_p, name: str) -> list[float]:
        entry = Entry()
        self.call("dk_report_find", report, name.encode(), entry)
        return list(entry.numbers[: entry.count])

    @contextmanager
    def handle(self, kind: str, constructor: str, *arguments: object) -> Iterator[c_void_p]:
        handle = c_void_p()
        self.call(constructor, *arguments, byref(handle))
        try:
            yield handle
        finally:
            free = getattr(self._library, f"dk_{kind}_free")
            free.restype = None
            free(handle)

    @contextmanager
    def options(self, values: Mapping[str, float | str]) -> Iterator[c_void_p]:
        with self.handle("options", "dk_options_new") as options:
            for name, value in values.items():
                if isinstance(value, str):
                    self.call("dk_options_set_text", options, name.encode(), value.encode())
                else:
                    self.call("dk_options_set_number", options, name.encode(), value)
            yield options


def directions(library: Library, dim: int, settings: Mapping[str, float | str]) -> Floats:
    """Those of a sliced Wasserstein distance, one in each row."""
    with ExitStack() as stack:
        own = stack.enter_context
        context = own(library.handle("context", "dk_context_new", None))
        point, offsets = np.zeros((1, dim)), np.arange(2, dtype=np.uint64)
        arguments = (context, view(point), offsets.ctypes.data, 1, None, None)
        bags = own(library.handle("bags", "dk_bags_new", *arguments))
        fit = (context, bags, b"sliced_wasserstein1", own(library.options(settings)))
        comparison = own(library.handle("comparison", "dk_fit_comparison", *fit))
        report = own(library.handle("report", "dk_comparison_describe", comparison))
        return np.array(library.numbers(report, "direction_vectors")).reshape(-1, dim)


@contextmanager
def prepare(library: Library, problem: Problem, threads: int, device: str = "cpu") -> Iterator[Run]:
    """A run that goes from the caller's array to the answer, so packing is inside the timing."""
    with ExitStack() as stack:
        own = stack.enter_context
        settings = own(library.options({"threads": threads, "device": device}))
        context = own(library.handle("context", "dk_context_new", settings))
        text = KERNELS[problem.kernel].text.format(problem.bandwidth)
        inner = own(library.handle("kernel", "dk_kernel_parse", text.encode()))
        outer = own(library.handle("kernel", "dk_kernel_gaussian", problem.outer_bandwidth))
        fit = {**asdict(problem.training), "transform": "none"} if problem.training else {}
        options, squared = (
            own(library.options({**fit, "precision": problem.precision})),
            own(library.options({"squared": 1})),
        )

        count, offsets = len(problem.sizes), problem.offsets.astype(np.uint64)
        shape = problem.points.shape if problem.work is Work.LOSS else (count, count)
        output = np.full(shape, np.nan, dtype=problem.points.dtype)
        points, out = view(problem.points), view(output)

        def gram(bags: c_void_p) -> Answer:
            library.call("dk_gram", context, inner, bags, None, options, out, None)
            return Answer(gram=output)

        def loss(bags: c_void_p) -> Answer:
            value = c_double()
            library.call("dk_entropy_loss", context, inner, outer, bags, None, value, out, None)
            return Answer(loss=value.value, gradient=output)

        def train(bags: c_void_p) -> Answer:
            with library.handle("encoder", "dk_fit_encoder", context, bags, options):
                return Answer()

        def compare(bags: c_void_p) -> Answer:
            arguments = (context, bags, problem.work.value.encode(), None)
            with library.handle("comparison", "dk_fit_comparison", *arguments) as comparison:
                library.call("dk_compare", context, comparison, bags, None, squared, out)
            return Answer(gram=output)

        work = {Work.GRAM: gram, Work.LOSS: loss, Work.STEP: train}.get(problem.work, compare)

        def run() -> Answer:
            arguments = (context, points, offsets.ctypes.data, count, None, None)
            with library.handle("bags", "dk_bags_new", *arguments) as bags:
                return work(bags)

        yield run
