"""Each public function and class has an example, and it runs."""

import doctest
import importlib
import inspect

import jax
import matplotlib.pyplot as plt
import numpy as np
import pytest

import cochains as cc
from stored.interface import LOADED_ON_USE, MODULES

PUBLIC = {
    f"{path}.{name}": value
    for path in MODULES
    for module in [importlib.import_module(path)]
    for name in (*module.__all__, *LOADED_ON_USE.get(path, ()))
    if callable(value := getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = PUBLIC[name]
    methods = vars(value).values() if inspect.isclass(value) else ()
    assert ">>>" in value.__doc__
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    with jax.enable_x64(False), jax.numpy_rank_promotion("allow"):
        for documented in (value, *filter(inspect.isfunction, methods)):
            text, names = documented.__doc__ or "", {"np": np, "cc": cc}
            example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
            runner.run(example, out=report.append)
    plt.close("all")
    assert not runner.failures, "".join(report)
