"""Assembly, decompositions and homology, beside SciPy by hand, scikit-fem, NGSolve and GUDHI.

Run `python -m benchmarks.hodge [SECTION ...]`. NGSolve's rows appear if it is installed.
"""

import importlib.util
import resource
import sys

import numpy as np
import scipy.sparse.linalg
import skfem
from skfem.helpers import dot, grad

import cochains as cc

from ._measure import seconds as median_seconds
from ._meshes import delaunay, in_ngsolve


def seconds(work):
    return median_seconds(work, repeats=3, warmups=0)[0]


def report(title, ours, **peers):
    beside = (f"{name} {theirs:.3g} s, ratio {ours / theirs:.2f}" for name, theirs in peers.items())
    print(f"{title}: {ours:.3g} s", *beside, sep="; ", flush=True)


def decomposition(sizes=(2_000, 20_000)):
    for count in sizes:
        mesh, tunnel = delaunay(count, 3), delaunay(count, 3, holes=True)
        flow = cc.Cochain(mesh, 1, np.random.default_rng(0).normal(size=mesh.complex.count(1)))

        def by_hand(mesh=mesh, flow=flow):
            mass, d = cc.mass_matrix(mesh, 1), mesh.complex.boundary(1).T[:, 1:]
            exact = d @ scipy.sparse.linalg.spsolve(d.T @ mass @ d, d.T @ (mass @ flow.values))
            return exact, flow.values - exact

        ours = seconds(lambda m=mesh, c=flow: cc.hodge_decomposition(c, m, metric="whitney"))
        peers = {"by hand": seconds(by_hand)} if count < 10_000 else {}
        report(f"decomposition, {mesh.complex.counts[3]:,} tetrahedra", ours, **peers)
        holes = cc.betti_numbers(tunnel)[1]
        ours = seconds(lambda m=tunnel, n=holes: cc.eigenforms(m, 1, n))
        report(f"{holes} harmonic 1-form(s), {tunnel.complex.counts[3]:,} tetrahedra", ours)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


def large():
    decomposition([150_000])


def square(refinements):
    theirs = skfem.MeshTri().refined(refinements)
    return cc.Mesh(theirs.t.T, theirs.p.T), theirs


def ngsolve_mass(mesh, order):
    import ngsolve as ng

    theirs = in_ngsolve(mesh)

    def mass():
        u, v = ng.H1(theirs, order=order).TnT()
        return ng.BilinearForm(u * v * ng.dx).Assemble()

    return {"NGSolve": seconds(mass)}


def elements():
    mesh, theirs = square(7)
    mass = skfem.BilinearForm(lambda u, v, _: u * v)
    vector_mass = skfem.BilinearForm(lambda u, v, _: dot(u, v))
    stiffness = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v)))
    exact = cc.Form(lambda p: np.sin(p[..., :1]) * p[..., 1:], 0, 2)
    error = skfem.Functional(lambda w: (w.u - np.sin(w.x[0]) * w.x[1]) ** 2)
    print(f"{mesh.complex.counts[2]:,} triangles")
    for order in (1, 2, 3):
        scalar, edge = (getattr(skfem, f"ElementTri{family}{order}")() for family in "PN")
        more = ngsolve_mass(mesh, order) if importlib.util.find_spec("ngsolve") else {}
        for k, form, element in ((0, mass, scalar), (1, vector_mass, edge)):
            peers = {
                "scikit-fem": seconds(lambda f=form, e=element: f.assemble(skfem.Basis(theirs, e)))
            }
            ours = seconds(lambda k=k, r=order: cc.mass_matrix(mesh, k, order=r))
            report(f"mass of {k}-forms, order {order}", ours, **peers, **({} if k else more))

        def poisson(element=scalar):
            basis = skfem.Basis(theirs, element)
            load = skfem.LinearForm(lambda v, _: v).assemble(basis)
            return skfem.solve(*skfem.condense(stiffness.assemble(basis), load, D=basis.get_dofs()))

        def their_error(element=scalar, values=poisson()):  # noqa: B008
            basis = skfem.Basis(theirs, element, intorder=8)
            return error.assemble(basis, u=basis.interpolate(values)) ** 0.5

        gap = cc.solve(1, mesh, order=order, boundary="relative") - exact
        assert np.isclose(cc.norm(gap, mesh, exact_to=8), their_error())
        ours = seconds(lambda gap=gap: cc.norm(gap, mesh, exact_to=8))
        report(f"L² error, order {order}", ours, **{"scikit-fem": seconds(their_error)})


def l_shape():
    """Maxwell's eigenvalues of the L times (0, 1), as Dauge's benchmark gives them."""
    points = np.indices((7, 7, 3)).reshape(3, -1).T / [3, 3, 2] - [1, 1, 0]
    tops = cc.io.delaunay_complex(points).complex.simplices(3)
    points[:, :2] *= np.abs(points[:, :2]).max(axis=1, keepdims=True) ** 1.5
    mesh = cc.Mesh(tops[(points[tops][..., :2].mean(axis=1) < 0).any(axis=1)], points)
    values, modes = cc.eigenforms(mesh, 1, 4, order=3, boundary="relative")
    found = values[cc.norm(cc.d(modes), mesh) > 1e-6][:3]
    errors = found / [9.639723844, 11.345226225, 13.403635768] - 1
    print(f"{mesh.complex.counts[3]} tetrahedra, order 3: {found}, relative errors {errors}")


def gradients():
    import torch

    mesh = square(6)[0]
    works = {
        "solve": lambda m: cc.solve(1, m, order=2, boundary="relative").coefficients.sum(),
        "eigenvalues": lambda m: cc.eigenforms(m, 0, 6, order=2, boundary="relative")[0].sum(),
    }
    for name, work in works.items():
        moving = mesh.with_points(torch.tensor(mesh.points, requires_grad=True))
        ours = seconds(lambda w=work, m=moving: w(m).backward())
        report(f"{name} with a gradient in the points", ours, NumPy=seconds(lambda w=work: w(mesh)))


def homology():
    import gudhi

    for dim, count in ((2, 167_000), (3, 35_000)):
        tops = delaunay(count, dim, holes=True).complex.simplices(dim)
        complex = cc.SimplicialComplex(tops)
        title = f"homology of {sum(complex.counts):,} simplices in dimension {dim}"
        building = seconds(lambda tops=tops: cc.SimplicialComplex(tops))
        report(title, seconds(lambda c=complex: cc.homology(c)), building=building)
    for count, chance in ((100, 0.5), (100, 0.35), (200, 0.3)):
        edges = np.argwhere(np.triu(np.random.default_rng(0).random((count, count)) < chance, 1))
        complex = cc.io.clique_complex(edges, 3)

        def theirs(tree=cc.io.to_simplex_tree(complex)):  # noqa: B008
            (own := gudhi.SimplexTree(tree)).compute_persistence(persistence_dim_max=True)
            return tuple(own.betti_numbers())

        assert theirs() == cc.betti_numbers(complex)
        ours = seconds(lambda c=complex: cc.betti_numbers(c))
        report(f"Betti numbers of cliques {complex.counts}", ours, GUDHI=seconds(theirs))


if __name__ == "__main__":
    for section in sys.argv[1:] or (
        "decomposition",
        "elements",
        "l_shape",
        "gradients",
        "homology",
    ):
        globals()[section]()
