"""Images as triangulated height surfaces."""

import math

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.members import join, select_members
from cochains._complex.mesh import Mesh


def from_images(images: Array, *, spacing: float | None = None) -> Mesh:
    """The graphs z = image(x, y) of a stack of images, as one batch of surfaces in R³.

    Each pixel is a vertex, in row-major order. x runs along the rows and y upwards from the last
    row, so an image looks from above as it does on a screen. Every triangle is counter-clockwise
    seen from there: ∫ dx∧dy is positive.

    Args:
        images: Shape `(images, height, width)`, on any backend. The values are the heights as
            they are, so divide 8-bit pixels by 255 first. Gradients flow to them.
        spacing: The distance between neighbouring pixels. By default the longer side has length 1.

    Examples:
        >>> len(cc.io.from_images(np.zeros((5, 8, 8))))
        5
    """
    images = as_array(images, "images")
    if images.ndim != 3 or min(images.shape[1:]) < 2:
        raise ValueError(
            "Expected images of shape (images, height, width), at least 2 pixels each way, got "
            f"{tuple(images.shape)}. Use `from_image` for one, and convert colour to grey."
        )
    count, height, width = images.shape
    if spacing is None:
        spacing = 1 / (max(height, width) - 1)
    if not 0 < spacing < math.inf:
        raise ValueError(f"Expected a positive, finite spacing, got {spacing}.")
    simplices = max(count, 1) * (6 * height * width - 4 * (height + width) + 3)
    remedy = "Convert the images one mini-batch at a time, or make them smaller."
    refuse_above(MAX_SIMPLICES, simplices, "the simplices made from images", remedy)

    library = ops(images)
    xp, heights = library.xp, library.floating(images)[..., None]
    row, column = np.indices((height, width))
    plane = library.cast(spacing * np.stack([column, height - 1 - row], axis=-1), heights)
    points = xp.concat([xp.broadcast_to(plane, (count, height, width, 2)), heights], axis=-1)
    grid = join([SimplicialComplex(_grid_triangles(height, width))])
    copies = select_members(grid, np.zeros(count, np.int64))[0]
    return Mesh(copies, xp.reshape(points, (count * height * width, 3)))


def from_image(image: Array, *, spacing: float | None = None) -> Mesh:
    """The surface of one image of shape `(height, width)`, laid out as in `from_images`.

    Examples:
        >>> cc.io.from_image(np.zeros((2, 3))).complex.counts
        (6, 9, 4)
    """
    image = as_array(image, "image")
    if image.ndim != 2:
        raise ValueError(
            f"Expected an image of shape (height, width), got {tuple(image.shape)}. Use "
            "`from_images` for a stack, and convert colour to grey."
        )
    return from_images(image[None, ...], spacing=spacing)[0]


def _grid_triangles(height: int, width: int) -> HostArray:
    pixels = np.arange(height * width).reshape(height, width)
    top_left = pixels[:-1, :-1].reshape(-1, 1, 1)
    return np.reshape(top_left + np.array([[width, width + 1, 1], [width, 1, 0]]), (-1, 3))
