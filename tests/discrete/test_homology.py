"""Homology against known spaces and SymPy's Smith form, and the laws of its generators."""

import itertools
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.matrices.normalforms import invariant_factors

import cochains as cc
from cochains._cli import main
from discrete.spaces import (
    MOBIUS_BAND,
    PROJECTIVE_PLANE,
    complexes,
    fractions,
    generators,
    glued_grid,
    grid,
    integers,
    ring,
    shuffled,
)


def groups(found):
    return [(group.rank, group.torsion) for group in found]


def divisors(matrix):
    if not matrix.size:
        return []
    return [abs(int(d)) for d in invariant_factors(sp.Matrix(matrix), domain=sp.ZZ) if d]


def by_sympy(matrices, counts, p=None):
    found = [[], *map(divisors, matrices), []]
    ranks = [sum(not p or d % p != 0 for d in own) for own in found]
    torsion = [() if p else tuple(d for d in own if d > 1) for own in found[1:]]
    return [(n - ranks[k] - ranks[k + 1], torsion[k]) for k, n in enumerate(counts)]


def moore_space(order):
    """A disc whose rim goes `order` times round a triangle."""
    n = 3 * order
    inner = [3 + i % n for i in range(n + 1)]
    band = [
        [[i % 3, (i + 1) % 3, inner[i]], [(i + 1) % 3, inner[i + 1], inner[i]]] for i in range(n)
    ]
    return [*itertools.chain(*band), *([inner[i], inner[i + 1], 3 + n] for i in range(n))]


def complex_projective_plane():
    """Kühnel's nine vertices: the orbits of four facets under translations of the plane over F₃."""
    points = list(itertools.product(range(3), repeat=2))
    lines = [[(c, y) for y in range(3)] for c in range(3)]
    facets = {
        frozenset(lines[c] + list(pair))
        for c in range(3)
        for pair in itertools.combinations(lines[(c + 1) % 3], 2)
    }
    slanted = [{(x, (a * x + b) % 3) for x in range(3)} for a, b in points]
    facets |= {frozenset(a | b) for a, b in itertools.combinations(slanted, 2) if a & b}
    return cc.SimplicialComplex(sorted(sorted(map(points.index, facet)) for facet in facets))


def test_known_spaces():
    assert groups(cc.homology(PROJECTIVE_PLANE)) == [(1, ()), (0, (2,)), (0, ())]
    assert groups(cc.cohomology(PROJECTIVE_PLANE)) == [(1, ()), (0, ()), (0, (2,))]
    assert repr(cc.homology(glued_grid(5, twisted=True))) == "(Z, Z + Z/2, 0)"
    assert repr(cc.homology(glued_grid(5, twisted=True), coefficients=2)) == "(Z/2, (Z/2)^2, Z/2)"
    assert repr(cc.homology(glued_grid(5, twisted=True), coefficients=3)) == "(Z/3, Z/3, 0)"
    assert repr(cc.homology(complex_projective_plane())) == "(Z, 0, Z, 0, Z)"
    union = cc.batch([cc.SimplicialComplex(moore_space(n)) for n in (4, 6, 5)])
    assert groups(cc.homology(union)) == [(3, ()), (0, (2, 60)), (0, ())]
    assert cc.homology([]) == ()


def test_a_solid_relative_to_its_boundary_has_the_dual_ranks():
    solid = cc.orient(ring(3, 6))
    assert repr(cc.homology(solid)) == "(Z, Z, 0, 0)"
    assert repr(cc.homology(solid, relative_to=cc.boundary_complex(solid))) == "(0, 0, Z, Z)"


@given(complexes(), generators, st.sampled_from([None, 2, 5]), st.booleans())
def test_any_pair_agrees_with_smiths_form(complex, rng, p, is_relative):
    part = cc.star(complex, [rng.choice(complex.vertices)]) if is_relative else None
    part = part and cc.skeleton(part, int(rng.integers(2)))
    alive = [np.ones(count, bool) for count in complex.counts]
    for k in range(part.dim + 1 if part else 0):
        alive[k][complex.locate(part.simplices(k))[0]] = False
    matrices = [
        complex.boundary(k).toarray()[alive[k - 1]][:, alive[k]] for k in range(1, len(alive))
    ]
    expected = by_sympy(matrices, list(map(sum, alive)), p)
    assert groups(cc.homology(complex, coefficients=p, relative_to=part)) == expected


@settings(max_examples=80)
@given(generators, st.sampled_from([None, 3, 2**31 - 1]), st.floats(0.1, 1))
def test_chain_complexes_with_large_entries(rng, p, density):
    sizes = rng.integers(1, 9, 3)
    rank = rng.integers(sizes[1] + 1)
    lower, upper = (
        rng.integers(-6, 7, shape) * (rng.random(shape) < density)
        for shape in (sizes[:2], sizes[1:])
    )
    lower[:, rank:], upper[:rank] = 0, 0
    for i, j in rng.integers(sizes[1], size=(6, 2)):
        if i != j:
            lower[:, j] += lower[:, i]
            upper[i] -= upper[j]
    cells = cc.CellComplex(lower, upper)
    found, dual = cc.homology(cells, coefficients=p), cc.cohomology(cells, coefficients=p)
    assert groups(found) == by_sympy([lower, upper], sizes, p)
    cycles, cocycles = (side[1].generators.astype(object) for side in (found, dual))
    free = found[1].rank
    zeros = (
        lower @ cycles,
        upper.T @ cocycles,
        cocycles.T[:free] @ cycles[:, :free] - np.eye(free, dtype=int),
    )
    assert not any((zero % p if p else zero).any() for zero in zeros)
    if not p:
        # With the boundaries, they span every cycle, and each has the order that it claims.
        assert set(divisors(np.hstack([upper, cycles]))) <= {1}
        for order, cycle in zip(found[1].torsion, cycles.T[free:], strict=True):
            assert divisors(np.column_stack([upper, order * cycle])) == divisors(upper)


@pytest.mark.parametrize("p", [None, 2, 3])
@pytest.mark.parametrize(
    "space", [glued_grid(9, twisted=True), moore_space(6), complex_projective_plane(), ring(3)]
)
def test_generators_are_closed_and_dual(space, p, rng):
    complex = shuffled(cc.skeleton(getattr(space, "complex", space), 4), rng, relabel=True)[0]
    pairs = zip(
        cc.homology(complex, coefficients=p), cc.cohomology(complex, coefficients=p), strict=True
    )
    for k, (lower, upper) in enumerate(pairs):
        chains, cochains, rank = lower.generators, upper.generators, lower.rank
        assert chains.values.shape == (complex.count(k), rank + len(lower.torsion))
        zeros = [cc.d(cochains).values, cc.pair(cochains, chains)[:rank, :rank] - np.eye(rank)]
        zeros += [cc.boundary(chains).values] if k else []
        assert not any((zero % p if p else zero).any() for zero in zeros)


def test_a_dense_random_complex_has_the_ranks_that_floats_give(rng):
    triangles = np.array(list(itertools.combinations(range(30), 3)))
    complex = cc.SimplicialComplex(triangles[rng.random(len(triangles)) < 0.1])
    rank = np.linalg.matrix_rank(complex.boundary(2).toarray())
    assert cc.betti_numbers(complex) == (1, complex.count(1) - 29 - rank, complex.count(2) - rank)
    assert cc.boundary(cc.homology(complex)[2].generators) == 0


def cup_form(complex, k, p=None):
    classes = cc.cohomology(complex, coefficients=p)[k].generators.values
    left, right = (cc.Cochain(complex, k, v) for v in (classes[:, :, None], classes[:, None, :]))
    return cc.pair(cc.cup(left, right), cc.homology(complex, coefficients=p)[2 * k].generators)[0]


def test_the_cup_product_tells_spaces_with_equal_groups_apart():
    circles = [[0, 4], [4, 5], [5, 0], [0, 6], [6, 7], [7, 0]]
    bouquet = cc.SimplicialComplex([*itertools.combinations(range(4), 3), *circles])
    assert groups(cc.homology(bouquet)) == groups(cc.homology(glued_grid(4)))
    assert not cup_form(bouquet, 1).any()
    assert cup_form(glued_grid(4), 1).tolist() in ([[0, 1], [-1, 0]], [[0, -1], [1, 0]])
    assert abs(cup_form(complex_projective_plane(), 2)).tolist() == [[1]]
    assert cup_form(cc.SimplicialComplex(PROJECTIVE_PLANE), 1, 2) % 2 == 1


def test_groups_survive_pickling():
    group = pickle.loads(pickle.dumps(cc.homology(MOBIUS_BAND)[1]))
    assert cc.boundary(group.generators) == 0 != group.generators


@pytest.mark.parametrize("p", [1, 4, 2**31 + 11])
def test_coefficients_must_be_a_small_prime(p):
    with pytest.raises(ValueError, match="prime"):
        cc.homology(MOBIUS_BAND, coefficients=p)


@given(complexes(), generators)
def test_every_exact_cochain_has_a_potential(complex, rng):
    exact = cc.d(fractions(complex, int(rng.integers(complex.dim + 1)), rng, 2))
    assert cc.d(cc.potential(exact)) == exact


def test_potentials_on_every_backend(backend, rng):
    for space, k in ((grid(3, 3).complex, 1), (cc.SimplicialComplex(moore_space(3)), 1)):
        exact = cc.d(integers(space, k, rng))
        found = cc.d(cc.potential(backend.cochain(exact)))
        np.testing.assert_allclose(backend.numpy(found.values), exact.values, atol=1e-10)


def test_torsion_needs_fractions():
    cochain = cc.cohomology(moore_space(5))[2].generators
    found = cc.potential(cochain)
    assert cc.d(found) == cochain
    assert {Fraction(value).denominator for value in found.values.flat} == {1, 5}


def test_a_cochain_that_is_not_exact_names_its_cycle():
    with pytest.raises(ValueError, match=r"sums to 1 over the boundary of \[0, 1, 2\]"):
        cc.potential(cc.Cochain([[0, 1, 2]], 1, [1, 1, 1]))
    with pytest.raises(ValueError, match=r"period is -?3.0 .*\[0, 1\].*\[1, 2\].*\[2, 0\], which"):
        cc.potential(cc.Cochain([[0, 1], [1, 2], [2, 0], [2, 3]], 1, [1.0, 1, 1, 7]))


def test_links_in_a_manifold_are_oriented_spheres():
    manifold = cc.orient(complex_projective_plane())
    for simplex in ([4], [2, 0], [0, 3, 1]):
        link, star = cc.link(manifold, simplex), cc.star(manifold, simplex)
        assert cc.betti_numbers(link) == (1, *[0] * (3 - len(simplex)), 1)
        assert cc.betti_numbers(star) == (1, 0, 0, 0, 0)
        assert cc.boundary(cc.Chain(link, link.dim, np.ones(link.counts[-1], int))) == 0
    assert cc.link(manifold, manifold.simplices(4)[0]).counts == ()
    with pytest.raises(ValueError, match="simplices of this complex"):
        cc.star(MOBIUS_BAND, [7])


SPELLINGS = {
    "gap": f"### Möbius, f=(6,15,10) [[1]]\r\nfacets:={PROJECTIVE_PLANE};\r\n".encode("latin-1"),
    "json": json.dumps(PROJECTIVE_PLANE, indent=1).encode("utf-8-sig"),
    "braces": str(PROJECTIVE_PLANE).translate(str.maketrans("[]", "{}")).encode(),
    "lines": "\n\n".join("\t".join(map(str, facet)) for facet in PROJECTIVE_PLANE).encode(),
    "bracketed lines": "\n".join(map(str, PROJECTIVE_PLANE)).encode(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_facet_lists(tmp_path, name):
    (path := tmp_path / "plane").write_bytes(SPELLINGS[name])
    assert cc.io.read_facets(path) == cc.SimplicialComplex(PROJECTIVE_PLANE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:=[[1,2],[2,", "cut short"),
        ("[[1,2]]\n[[3]]", "more than one"),
        ("1 x", "'x'"),
        ("", "none"),
    ],
)
def test_a_wrong_facet_list_says_why(tmp_path, text, cause):
    (path := tmp_path / "plane").write_text(text)
    with pytest.raises(ValueError, match=cause):
        cc.io.read_facets(path)


def test_info_prints_torsion(tmp_path, capsys):
    (path := tmp_path / "plane").write_bytes(SPELLINGS["gap"])
    assert not main(["info", str(path)])
    assert "Z/2 in H1" in capsys.readouterr().out
    assert not main(["info", str(path), "--json"])
    assert json.loads(capsys.readouterr().out)["torsion"] == [[], [2], []]
