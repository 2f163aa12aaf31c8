"""`Laplacian` beside NGSolve, scikit-fem and SuperLU: single solves, steps, and eigenforms.

Run `python -m benchmarks.solving [SECTION ...]`, with NGSolve installed.
"""

import itertools
import sys

import ngsolve as ng
import numpy as np
import scipy.sparse.linalg
import skfem
from skfem.helpers import curl, dot, grad

import cochains as cc

from ._measure import in_fresh_process, print_table, resident_megabytes, seconds
from ._meshes import delaunay, in_ngsolve


def square(refinements):
    theirs = skfem.MeshTri().refined(refinements)
    return cc.Mesh(theirs.t.T, theirs.p.T), theirs


def unseen(mesh, count):
    """Copies with their simplices in another order, so that nothing of a solve is remembered."""
    rows = mesh.complex.simplices(mesh.complex.dim)
    return iter([cc.Mesh(np.roll(rows, next(SHIFTS), axis=0), mesh.points) for _ in range(count)])


SHIFTS = itertools.count(1)


def poisson():
    mesh, theirs = square(7)
    netgen, rows = in_ngsolve(mesh), []
    for order in (1, 2, 3):

        def ours(order=order, meshes=unseen(mesh, 6)):  # noqa: B008
            return cc.solve(1, next(meshes), order=order, boundary="relative")

        def ngsolve(order=order):
            u, v = (space := ng.H1(netgen, order=order, dirichlet="all")).TnT()
            form = ng.BilinearForm(ng.grad(u) * ng.grad(v) * ng.dx, symmetric=True)
            inverse = form.Assemble().mat.Inverse(space.FreeDofs(), inverse="sparsecholesky")
            return (inverse * ng.LinearForm(v * ng.dx).Assemble().vec).Evaluate()

        def scikit_fem(order=order):
            basis = skfem.Basis(theirs, getattr(skfem, f"ElementTriP{order}")())
            matrix = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))).assemble(basis)
            load = skfem.LinearForm(lambda v, _: v).assemble(basis)
            return skfem.solve(*skfem.condense(matrix, load, D=basis.get_dofs()))

        own, peer = seconds(ours, ngsolve)
        (other,) = seconds(scikit_fem, repeats=1, warmups=0)
        rows.append([order, f"{own:.2f}", f"{own / peer:.2f}", f"{own / other:.2f}"])
    print_table(["Poisson's problem, order", "seconds", "to NGSolve", "to scikit-fem"], rows)


def time_steps():
    mesh, rows = square(7)[0], []
    for order in (1, 2):
        factors = []

        def superlu(matrix, factors=factors):
            settings = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
            factors.append(scipy.sparse.linalg.splu(matrix, "MMD_AT_PLUS_A", **settings))
            return factors[-1].solve

        settings = {"order": order, "boundary": "relative", "mass": 1e3}
        cc.Laplacian(mesh, 0, solver=superlu, **settings).solve(1)
        step = cc.Laplacian(mesh, 0, **settings)
        u, load = step.solve(1), np.ones(factors[0].shape[0])
        jobs = (lambda s=step, u=u: s.solve(u / 1e-3)), lambda f=factors, b=load: f[0].solve(b)
        own, bare = seconds(*jobs, repeats=21)
        rows.append([order, f"{1e3 * own:.1f}", f"{own / bare:.2f}"])
    print_table(["a further solve, order", "ms", "to one solve with SuperLU's factors"], rows)


def training():
    import torch

    from cochains.backends import torch as cct

    torch.set_num_threads(1)
    host = cc.batch([square(4)[0]] * 16)
    meshes = cct.as_mesh(host)
    weights = (1 + torch.rand(host.complex.count(2))).requires_grad_()
    operator = cc.Laplacian(host, 0, boundary="relative", weight=weights.detach().numpy())
    matrix = operator.matrix()[operator.free()][:, operator.free()].tocsc()

    def step():
        u = cc.solve(1, meshes, boundary="relative", weight=weights * (1 + torch.rand(())))
        u.coefficients.square().sum().backward()

    own, bare = seconds(step, lambda: scipy.sparse.linalg.splu(matrix), repeats=41)
    print_table(["a training step, ms", "to `splu`"], [[f"{1e3 * own:.1f}", f"{own / bare:.2f}"]])


def maxwell():
    (mesh, theirs), rows = square(6), []
    for order in (1, 2, 3):
        found = []

        def ours(order=order, found=found, meshes=unseen(mesh, 3)):  # noqa: B008
            settings = {"order": order, "boundary": "relative", "part": "coexact", "near": 83.0}
            found.append(cc.eigenforms(next(meshes), 1, 3, **settings)[0])

        def scikit_fem(order=order, found=found):
            basis = skfem.Basis(theirs, getattr(skfem, f"ElementTriN{order}")())
            forms = lambda u, v, _: curl(u) * curl(v), lambda u, v, _: dot(u, v)
            matrices = [skfem.BilinearForm(form).assemble(basis) for form in forms]
            stiffness, mass = skfem.condense(*matrices, D=basis.get_dofs(), expand=False)
            found.append(np.sort(scipy.sparse.linalg.eigsh(stiffness, 3, mass, sigma=83.0)[0]))

        own, peer = seconds(ours, scikit_fem, repeats=3, warmups=0)
        np.testing.assert_allclose(found[0], found[1], rtol=1e-8)
        rows.append([order, f"{own:.2f}", f"{own / peer:.2f}"])
    print_table(["Maxwell's modes, order", "seconds", "to scikit-fem"], rows)


def our_modes(count, k):
    mesh, found = delaunay(count, 3), []
    settings = {"part": "coexact", "near": 30.0} if k else {"order": 2}

    def job():
        found.extend(cc.eigenforms(mesh, k, 5, boundary="relative", **settings))

    cc.eigenforms(delaunay(300, 3), k, 5, **settings)  # Loads what is imported on use.
    (time,) = seconds(job, repeats=1, warmups=0)
    return time, resident_megabytes("VmHWM"), found[0], len(found[1].coefficients)


def ngsolves_modes(count, k):
    mesh, found = in_ngsolve(delaunay(count, 3)), []

    def job():
        space = (ng.HCurl if k else ng.H1)(mesh, order=0 if k else 2, dirichlet="all")
        (u, v), d = space.TnT(), ng.curl if k else ng.grad
        shifted, mass = (
            ng.BilinearForm(form * ng.dx, symmetric=True).Assemble().mat
            for form in (d(u) * d(v) - 30.0 * k * u * v, u * v)
        )
        # Its own Arnoldi solver needs complex matrices, so ARPACK is lent the real ones.
        inverse = shifted.Inverse(space.FreeDofs(), inverse="sparsecholesky")
        free, given, image = (
            np.flatnonzero(list(space.FreeDofs())),
            *(mass.CreateColVector() for _ in "ab"),
        )

        def operator(matrix):
            def times(vector):
                given[:], given.FV().NumPy()[free] = 0, vector
                matrix.Mult(given, image)
                return image.FV().NumPy()[free]

            return scipy.sparse.linalg.LinearOperator((len(free),) * 2, times, dtype=float)

        settings = {"sigma": 30.0 * k, "OPinv": operator(inverse), "tol": 1e-12}
        found.extend(scipy.sparse.linalg.eigsh(operator(shifted), 5, operator(mass), **settings)[0])

    (time,) = seconds(job, repeats=1, warmups=0)
    return time, np.array(found)


def solids():
    rows = []
    for k, count in (0, 1_400), (0, 5_400), (1, 1_400), (1, 5_400), (1, 13_000):
        own, memory, values, unknowns = in_fresh_process(our_modes, count, k)
        peer, theirs = in_fresh_process(ngsolves_modes, count, k)
        gap = np.abs(theirs[:, None] / values - 1).min(axis=0).max()
        cells = f"{own:.1f}", f"{own / peer:.2f}", f"{memory / 1e3:.1f}", f"{gap:.0e}"
        rows.append([k, f"{unknowns:,}", *cells])
    print_table(["k", "unknowns", "seconds", "to NGSolve", "GB", "largest difference"], rows)


def large(side=34):
    """A lattice of cubes, each cut into six tetrahedra, for us alone."""
    steps = (side + 1) ** np.arange(3)
    corners = np.indices((side,) * 3).reshape(3, -1).T @ steps
    paths = np.array([np.cumsum([0, *order]) for order in itertools.permutations(steps)])
    points = np.arange((side + 1) ** 3)[:, None] // steps % (side + 1) / side
    mesh = cc.Mesh((corners[:, None, None] + paths).reshape(-1, 4), points)

    def job():
        print(cc.eigenforms(mesh, 1, 5, boundary="relative", part="coexact", near=30.0)[0])

    (time,) = seconds(job, repeats=1, warmups=0)
    row = [f"{mesh.complex.count(1):,}", f"{time:.0f}", f"{resident_megabytes('VmHWM') / 1e3:.1f}"]
    print_table(["unknowns", "seconds", "GB"], [row])


if __name__ == "__main__":
    for section in sys.argv[1:] or ("poisson", "time_steps", "training", "maxwell", "solids"):
        globals()[section]()
