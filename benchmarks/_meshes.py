"""Meshes that several benchmarks use."""

import numpy as np
import scipy.spatial

import cochains as cc


def in_unit_ball(mesh):
    points = mesh.points - mesh.points.mean(axis=0)
    return mesh.with_points(points / np.linalg.norm(points, axis=1).max())


def torus(side):
    """A bumpy torus of 2·side² triangles."""
    i, j = np.divmod(np.arange(side * side), side)
    a, b, c, d = (
        (i + di) % side * side + (j + dj) % side for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    u, v = 2 * np.pi * i / side, 2 * np.pi * j / side
    tube = 1 + 0.1 * np.sin(17 * u) * np.cos(13 * v)
    ring = 3 + tube * np.cos(v)
    points = np.stack([ring * np.cos(u), ring * np.sin(u), tube * np.sin(v)], axis=1)
    return in_unit_ball(cc.Mesh(np.r_[np.c_[a, b, c], np.c_[a, c, d]], points))


def delaunay(count, dim, holes=False):
    points = np.random.default_rng(0).random((count, dim))
    simplices = scipy.spatial.Delaunay(points).simplices
    if holes:
        simplices = simplices[np.linalg.norm(points[simplices].mean(1)[:, :2] - 0.5, axis=1) > 0.2]
    return cc.Mesh(simplices, points)


def in_ngsolve(mesh):
    """The same mesh, whose boundary is named "all"."""
    import netgen.meshing
    import ngsolve

    top = mesh.ambient_dim
    made = netgen.meshing.Mesh(dim=top)
    made.AddPoints(np.ascontiguousarray(np.pad(mesh.points, ((0, 0), (0, 3 - top)))))
    for dim, part in ((top, mesh), (top - 1, cc.boundary_complex(cc.orient(mesh)))):
        rows = part.complex.simplices(dim).astype(np.int32)
        made.AddElements(dim=dim, index=made.AddRegion("all", dim=dim), data=rows, base=0)
    return ngsolve.Mesh(made)
