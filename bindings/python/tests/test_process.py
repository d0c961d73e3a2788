"""Errors, warnings, Ctrl-C, threads, pickles and other processes."""

import copy
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import distkern as dk
from support import UNIT, normal_bags, run_python

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")
# Its Gram would take many minutes, so a test ends only if the call is cancelled.
ENDLESS = np.random.default_rng(0).normal(size=(2, 1_000_000, 3)).astype(np.float32)


def test_errors_are_python_s_own_kinds(x, model, tmp_path):
    with pytest.raises(ValueError, match="tolerance"):
        dk.gram(x, tolerence=0.1)
    with pytest.raises(TypeError, match="precision"):
        dk.gram(x, precision=object())
    with pytest.raises(FileNotFoundError, match="absent"):
        dk.load_model(tmp_path / "absent")
    with pytest.raises(MemoryError):
        dk.gram(dk.Bags(np.arange(3e6), sizes=np.ones(3_000_000, int)), kernel=UNIT)
    model.save(path := tmp_path / "model")
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            dk.load_model(path)


def test_a_missing_gpu_is_named_and_changes_no_setting(x):
    try:
        dk.configure(device="cuda")
    except RuntimeError as failure:
        assert "cuda" in str(failure)
        assert dk.info().device == "cpu"
    else:
        assert dk.info().device != "cpu"
    finally:
        dk.configure()


def test_settings_hold_until_they_are_changed():
    default = dk.info().threads
    dk.configure(threads=default + 1)
    assert dk.info().threads == default + 1
    dk.configure()
    assert dk.info().threads == default


def test_a_warning_points_at_the_user_s_line(x, model):
    far = [100 * bag for bag in x]
    with pytest.warns(dk.DistkernWarning, match="far outside") as caught:
        model.predict(far)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"), pytest.raises(dk.DistkernWarning):
        model.predict(far)


def test_progress_is_reported_and_can_cancel(x, capsys):
    seen = []

    def watch(stage, fraction):
        seen.append((stage, fraction))
        dk.gram(x)
        if len(seen) == 3:
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        dk.gram(ENDLESS, kernel=UNIT, progress=watch)
    assert seen == sorted(seen) and seen[0][0] == "gram"
    dk.gram(x, progress=True)
    assert "gram: 100%" in capsys.readouterr().err


def test_other_threads_run_during_a_call():
    started, ran = threading.Event(), threading.Event()

    def watch(stage, fraction):
        started.set()
        if ran.is_set():
            raise LookupError

    # Python now hands over the GIL only where a thread gives it up, which a callback does not.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    other = threading.Thread(target=lambda: started.wait() and ran.set())
    other.start()
    try:
        with pytest.raises(LookupError):
            dk.gram(ENDLESS, kernel=UNIT, progress=watch)
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_objects(x, model):
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(model.predict_proba, [x] * 16):
            assert_array_equal(found, model.predict_proba(x))


@LINUX
def test_ctrl_c_stops_a_call_and_the_next_works():
    script = """
        import os, signal, threading, numpy as np, distkern as dk
        x = dk.Bags(np.random.default_rng(0).normal(size=(2, 1_000_000, 3)))
        def interrupt():
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        small = [bag[:50] for bag in x]
        for work in (lambda: dk.gram(x), lambda: dk.fit_encoder(small, steps=1e7)):
            try:
                interrupt()
                work()
            except KeyboardInterrupt:
                print("stopped", dk.gram(small).shape)
        once = []
        def when_training(stage, fraction):
            if fraction > 0 and not once:
                once.append(interrupt())
        kept = dk.fit_encoder(small, steps=1e7, when_stopped="keep", progress=when_training)
        print(kept.details.steps < 1e7)
    """
    assert run_python(script) == "stopped (2, 2)\nstopped (2, 2)\nTrue\n"


def test_pickles_are_whole_in_a_new_process(x, status, tmp_path):
    model = dk.fit_model(x, status.map({"healthy": b"no", "ill": b"yes"}))
    validation = dk.cross_validate(x, status, baselines=False)
    (tmp_path / "in").write_bytes(pickle.dumps((model, x[::-1], validation)))
    script = """
        import pathlib, pickle, sys
        folder = pathlib.Path(sys.argv[1])
        model, x, validation = pickle.loads((folder / "in").read_bytes())
        answers = model.predict(x), model.predict_proba(x), model.fitted(), x.names, validation.auc
        (folder / "out").write_bytes(pickle.dumps(answers))
    """
    run_python(script, tmp_path)
    x = copy.deepcopy(x)[::-1]
    expected = model.predict(x), model.predict_proba(x), model.fitted(), x.names, validation.auc
    for found, wanted in zip(pickle.loads((tmp_path / "out").read_bytes()), expected, strict=True):
        assert_array_equal(found, wanted)


@LINUX
def test_forked_children_finish():
    script = """
        import multiprocessing, numpy as np, distkern as dk
        x = dk.Bags(np.random.default_rng(0).normal(size=(20, 300, 3)))
        def total(_):
            return dk.gram(x).sum()
        expected = total(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(total, range(4)) == [expected] * 4)
    """
    assert run_python(script) == "True\n"


@LINUX
def test_memory_is_flat_without_the_cycle_collector():
    script = """
        import gc, numpy as np, distkern as dk
        gc.disable()
        points = np.random.default_rng(0).normal(size=(3, 60, 200))
        def pages_after(calls):
            for call in range(calls):
                dk.gram(points[:, : 1 + call % 60], kernel="gaussian(1)")
            return int(open("/proc/self/statm").read().split()[1])
        before = pages_after(500)
        print(pages_after(5000) - before)
    """
    assert int(run_python(script)) < 750


@LINUX
def test_two_huge_bags_need_little_memory():
    script = """
        import numpy as np, distkern as dk
        x = np.random.default_rng(0).normal(size=(2, 70_000, 1))
        kernel = dk.fit_kernel(x)
        error = dk.gram(x, kernel=kernel) - (1 + 2 / kernel.details.bandwidth**2) ** -0.5
        peak = [line for line in open("/proc/self/status") if line.startswith("VmHWM")]
        print(abs(error).max() < 0.01, int(peak[0].split()[1]) < 300_000)
    """
    assert run_python(script) == "True True\n"


def test_only_numpy_and_cffi_are_needed():
    script = """
        import sys
        for name in ("sklearn", "scipy", "pandas", "polars", "matplotlib", "torch", "tqdm"):
            sys.modules[name] = None
        import numpy as np
        from distkern import *
        y = [0, 1] * 5
        x = np.random.default_rng(0).normal(size=(10, 20, 2)) + 3 * np.reshape(y, (10, 1, 1))
        print(BagClassifier(n_jobs=1).fit(x, y).predict(x).tolist() == y)
    """
    assert run_python(script) == "True\n"


def test_objects_describe_themselves(x, model):
    assert repr(x).startswith("Bags(16 bags, 400 points, 3 features)\n  sizes     25, 25")
    assert "classes         healthy, ill" in repr(model)
    assert repr(dk.fit_landmarks(normal_bags([4, 5]))).startswith("Landmarks(9 points)")
    with pytest.raises(AttributeError, match="'auc' among task, classes"):
        _ = model.details.auc
