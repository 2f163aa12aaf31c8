"""What is attached to a mesh stays with its simplices, however the mesh is batched or moved."""

import pickle

import jax
import numpy as np
import pytest
import torch

import cochains as cc
from cochains.backends import jax as ccj
from cochains.backends import torch as cct


def path(size, first=0):
    """Each edge carries the sum of its ends' coordinates, and each angle that of its corners'."""
    vertices = first + np.arange(size)
    points = 10.0 * size + np.arange(first + size)[:, None]
    mesh = cc.Mesh(np.column_stack([vertices[:-1], vertices[1:]]), points)
    angles = np.column_stack([vertices[:-2], vertices[1:-1], vertices[2:]])
    sums = cc.Cochain(mesh, 1, points[mesh.complex.simplices(1)].sum(axis=1))
    return mesh.with_attachments(sums=sums, angles=cc.Marks(angles, points[angles].sum(axis=1)))


def assert_in_place(mesh, edges, angles):
    points, sums, marks = np.asarray(mesh.points), *map(mesh.attachments.get, ("sums", "angles"))
    assert sums.complex == mesh.complex
    expected = points[mesh.complex.simplices(1)].sum(axis=1)
    np.testing.assert_array_equal(np.asarray(sums.values)[:edges], expected[:edges], strict=True)
    rows = np.asarray(marks.rows)[:angles]
    assert len(rows) == angles
    np.testing.assert_array_equal(np.asarray(marks.values)[:angles], points[rows].sum(axis=1))
    np.testing.assert_array_equal(marks.owners[:angles], mesh.complex.owners(0)[rows[:, 0]])


@pytest.mark.parametrize(
    ("change", "edges", "angles"),
    [
        (lambda meshes: meshes, 7, 4),
        (lambda meshes: meshes[[2, 0]], 6, 4),
        (lambda meshes: meshes[2], 4, 3),
        (lambda meshes: pickle.loads(pickle.dumps(meshes)), 7, 4),
        (lambda meshes: ccj.Buckets(meshes).pad(meshes[1:])[0], 5, 3),
        (lambda meshes: jax.jit(lambda x: x)(ccj.as_mesh(meshes)), 7, 4),
        (lambda meshes: cct.collate(list(cct.as_mesh(meshes, torch.float64))), 7, 4),
    ],
)
def test_attachments_follow_their_simplices(change, edges, angles):
    assert_in_place(change(cc.batch([path(3), path(2), path(5, first=4)])), edges, angles)


def test_marks_are_put_in_the_order_of_the_members():
    meshes = cc.batch([path(3), path(3)]).with_attachments(own=cc.Marks([[4, 3], [0, 2]]))
    assert [mesh.attachments["own"].rows.tolist() for mesh in meshes] == [[[0, 2]], [[1, 0]]]
    assert "own" not in meshes.with_attachments(own=None).attachments


@pytest.mark.parametrize(
    ("attachment", "message"),
    [
        (cc.Marks([[2, 3]]), "within one member"),
        (cc.Marks([[0, 6]]), "got 6"),
        (cc.Marks([[0, 1]], [1.0, 2.0]), r"shape \(1, v\)"),
        (cc.Cochain([[0, 1]], 0, [1, 2]), "same complex"),
        (np.zeros(6), "Wrap an array"),
    ],
)
def test_what_does_not_fit_is_refused(attachment, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cc.batch([path(3), path(3)]).with_attachments(own=attachment)
