"""`verify` passes right forms, and finds and locates users' mistakes."""

import numpy as np
import pytest
import sympy as sp
import torch

import cochains as cc
from cochains import symbolic
from cochains.backends import torch as cct
from forms.samples import SQUARE

x, y = sp.symbols("x y")
dx, dy = symbolic.differentials(x, y)
REFERENCE = sp.sin(y) * dx + x**2 * dy


def field(p):
    return np.stack([np.sin(p[..., 1]), p[..., 0] ** 2], axis=-1)


def jacobian(p):
    zero = np.zeros(p.shape[:-1])
    rows = [np.stack([zero, np.cos(p[..., 1])], -1), np.stack([2 * p[..., 0], zero], -1)]
    return np.stack(rows, axis=-2)


def failures(report):
    return [check.name for check in report.checks if not check.passed]


def test_a_right_form_passes_every_check():
    report = cc.verify(cc.Form(field, 1, 2, jacobian=jacobian), SQUARE, reference=REFERENCE)
    assert report
    assert len(report.checks) == str(report).count(" ok ") == 4


def test_exact_arithmetic_leaves_no_residual_and_forgives_none():
    form = sp.Symbol("c") * x**3 * dy
    assert cc.verify(form, SQUARE).checks[0].residual == 0
    off = cc.verify(x * dy, SQUARE, reference=(1 + sp.Rational(1, 10**30)) * x * dy)
    assert "integrals" in failures(off)


def test_a_transposed_jacobian_fails_stokes():
    form = cc.Form(field, 1, 2, jacobian=lambda p: jacobian(p).mT)
    assert failures(cc.verify(form, SQUARE, reference=REFERENCE)) == ["Stokes"]
    assert "FAILED" in str(cc.verify(form, SQUARE))


def test_swapped_components_fail_against_the_reference():
    report = cc.verify(cc.Form(lambda p: field(p)[..., ::-1], 1, 2), SQUARE, reference=REFERENCE)
    assert failures(report) == ["components", "integrals", "Stokes with the reference's d"]
    assert "no `jacobian`" in str(report)


def test_a_singularity_is_located():
    angle = ((x - 0.3) * dy - (y - 0.7) * dx) / ((x - 0.3) ** 2 + (y - 0.7) ** 2)
    (check,) = cc.verify(angle, SQUARE, exact_to=49).checks
    assert (check.passed, check.simplex) == (False, (0, 2, 3))
    assert check.residual == pytest.approx(2 * np.pi, rel=1e-4)


def test_a_form_that_is_not_finite_fails():
    assert not cc.verify(np.nan * cc.Form(field, 1, 2, jacobian=jacobian), SQUARE)


def test_a_relu_form_is_checked_exactly_in_its_own_precision():
    torch.manual_seed(0)
    (check,) = cc.verify(cct.NeuralForm(2, 1, 3, (16,)), cct.as_mesh(SQUARE)).checks
    assert (check.passed, check.method) == (True, "exact")
    assert cc.verify(cct.NeuralForm(2, 1, 3, (16,)) + REFERENCE, cct.as_mesh(SQUARE))


def test_nothing_to_check_is_an_error():
    with pytest.raises(ValueError, match="nothing to check"):
        cc.verify(cc.wedge(dx, dy), SQUARE)
    with pytest.raises(TypeError, match="jacobian="):
        cc.verify(cc.Form(field, 1, 2), SQUARE)
    with pytest.raises(ValueError, match="degree 1"):
        cc.verify(dx, SQUARE, reference=cc.wedge(dx, dy))
