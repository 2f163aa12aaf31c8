"""The cost of labelling the parts of one large mesh: `python -m benchmarks.large_surface`."""

import time

from cochains.estimators import NeuralFormSegmenter

from ._measure import in_fresh_process, print_table, resident_megabytes
from ._meshes import torus


def prediction(side):
    small = [torus(own) for own in range(12, 18)]
    labels = [mesh.points[:, 2] > 0 for mesh in small]
    segmenter, mesh = NeuralFormSegmenter(epochs=1).fit(small, labels), torus(side)
    started = time.process_time()
    segmenter.predict([mesh])
    seconds = time.process_time() - started
    return mesh.complex.count(2), f"{seconds:.1f}", f"{resident_megabytes('VmHWM') / 1e3:.1f}"


if __name__ == "__main__":
    rows = [in_fresh_process(prediction, side) for side in (224, 708)]
    print_table(["faces", "CPU seconds", "peak GB"], rows)
