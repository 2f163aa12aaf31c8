"""Writes the sample meshes of this folder with Gmsh 4.15: `pip install gmsh; python make.py`."""

from pathlib import Path

import gmsh

HERE = Path(__file__).parent


def save(name, version=4.1, binary=False):
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(str(HERE / name))


def mesh(dim, size, order, **options):
    gmsh.model.mesh.clear()
    for name, value in {"MeshSizeMin": size, "MeshSizeMax": size, **options}.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.model.mesh.generate(dim)
    gmsh.model.mesh.setOrder(order)


def circle(radius, centre):
    geo = gmsh.model.geo
    ends = [geo.addPoint(radius * x, radius * y, 0) for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    return [geo.addCircleArc(ends[i], centre, ends[(i + 1) % 4]) for i in range(4)]


def coax():
    """Radii 1, 2 and 3. The core runs clockwise, and one group has a number and no name."""
    geo = gmsh.model.geo
    centre = geo.addPoint(0, 0, 0)
    core, between, shield = (circle(radius, centre) for radius in (1, 2, 3))
    loops = [geo.addCurveLoop(arcs) for arcs in (core, between, shield)]
    foam, air = geo.addPlaneSurface(loops[1::-1]), geo.addPlaneSurface(loops[:0:-1])
    geo.synchronize()
    gmsh.model.addPhysicalGroup(1, [-arc for arc in core], 1, "core")
    gmsh.model.addPhysicalGroup(1, shield, 2, "shield")
    gmsh.model.addPhysicalGroup(1, between, 7)
    gmsh.model.addPhysicalGroup(2, [foam], 1, "foam")
    gmsh.model.addPhysicalGroup(2, [air], 2, "air")
    gmsh.model.addPhysicalGroup(2, [foam, air], 3, "whole câble")
    mesh(2, 1.1, 2)
    save("coax.msh")
    save("coax-2.2.msh", 2.2, binary=True)
    save("coax.vtk", binary=True)
    gmsh.model.mesh.partition(2)
    save("coax-partitioned.msh", binary=True)


def disk():
    """With no groups, so that the centre of the circle is saved as an element."""
    geo = gmsh.model.geo
    geo.addPlaneSurface([geo.addCurveLoop(circle(1, geo.addPoint(0, 0, 0)))])
    geo.synchronize()
    mesh(2, 0.55, 1)
    save("disk.vtk")
    mesh(2, 0.55, 4)
    save("disk-4.msh", binary=True)
    mesh(2, 0.55, 2, RecombineAll=1, SecondOrderIncomplete=1)
    save("disk-quad8.msh", 2.2)


def ball():
    gmsh.model.occ.addSphere(0, 0, 0, 1)
    gmsh.model.occ.synchronize()
    mesh(3, 1.0, 3)
    save("ball-3.msh", binary=True)


for make in (coax, disk, ball):
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    make()
    gmsh.finalize()
