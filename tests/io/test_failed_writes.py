"""A write that fails names its file, and output survives a narrow code page."""

import contextlib
import io
import re
import resource
import signal
import sys

import numpy as np
import pytest

import cochains as cc
from cochains import data
from cochains._cli import main
from cochains.plot._training import save_parity

NOISE = np.random.default_rng(0).random((400, 2))
WRITERS = {
    "a.csv": lambda path: data.write_table(path, ["x", "y"], NOISE.tolist()),
    "a.vtu": lambda path: cc.io.write_vtu(path, cc.io.from_path(NOISE)),
    "a.png": lambda path: save_parity(path, NOISE[:, :1], NOISE[:, 1:], ["y"]),
    "packed": lambda path: data.from_smiles(["C" * 99]).save(path),
}


@contextlib.contextmanager
def files_of_at_most(size):
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_runs_out_of_room_names_its_file(tmp_path, name):
    # Whatever is imported on first use may write caches, so that happens before room runs out.
    WRITERS[name](tmp_path / f"whole-{name}")
    with pytest.raises(OSError, match=re.escape(f"{tmp_path / name}'")), files_of_at_most(1000):
        WRITERS[name](tmp_path / name)


def test_a_command_prints_what_its_code_page_lacks_as_an_escape(tmp_path, monkeypatch):
    (tmp_path / "e.csv").write_text("from,to\na,b\nb,c\n")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
    assert main(["curvature", str(tmp_path / "e.csv"), "--out", str(tmp_path / "ΔG.csv")]) == 0
    sys.stdout.flush()
    assert rb"\u0394G.csv" in output.getvalue()
