"""From 10⁵ to 10⁶ triangles: building the complex, and integrating a neural 2-form."""

import math

import numpy as np

import cochains as cc
from cochains import io
from cochains._nn.encoders.forms import FormBlock, FormEncoder

from ._measure import peak_megabytes, print_table, seconds


def surface(triangles: int) -> cc.Mesh:
    side = round(math.sqrt(triangles / 2)) + 1
    return io.from_image(np.random.default_rng(0).random((side, side), np.float32))


def main() -> None:
    # On NumPy, where every allocation can be traced.
    encoder = FormEncoder(3, (FormBlock(2, 8, (64, 32), (), exact_to=5),))
    (form,) = encoder.forms(encoder.initial(np.random.default_rng(0)))
    meshes = [surface(count) for count in (10**5, 10**6)]
    tasks = {
        "building": lambda mesh: cc.SimplicialComplex(mesh.complex.simplices(2)),
        "integrating": lambda mesh: cc.integrate(form, mesh, exact_to=5),
    }
    rows = []
    for name, task in tasks.items():
        jobs = [lambda mesh=mesh, task=task: task(mesh) for mesh in meshes]
        for unit, (small, large) in (("s", seconds(*jobs)), ("MB", map(peak_megabytes, jobs))):
            rows.append(
                [f"{name}, {unit}", f"{small:.3g}", f"{large:.3g}", f"{large / small:.1f}×"]
            )
    results = [f"{job().values.nbytes / 1e6:.3g}" for job in jobs]
    rows.append(["of which the result, MB", *results, ""])
    print_table(["", "10⁵ triangles", "10⁶ triangles", "ratio"], rows)


if __name__ == "__main__":
    main()
