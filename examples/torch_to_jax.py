"""Train a model with Torch, then run its folder with JAX and with NumPy alone."""

from pathlib import Path

import equinox as eqx
import jax
import numpy as np

from cochains import data, models
from cochains.backends import jax as ccj

# Alcohols are labelled 1 and ethers 0.
chains = ["C" * length + branch for length in range(1, 9) for branch in ("", "(C)C", "(F)C")]
rows = [f"{chain}O,1\n{chain}OC,0\n" for chain in chains]
Path("alcohols.csv").write_text("smiles,alcohol\n" + "".join(rows))

dataset = data.read_dataset("alcohols.csv")
options = models.Options(epochs=20)
models.train(dataset, "model", options=options, backend="torch", overwrite=True)

new = ["CC(C)CCO", "CC(C)COCC"]
model = models.load("model")
on_numpy = model.predict(new)

predictor, state = ccj.Predictor.load("model")
logits, _ = eqx.filter_jit(predictor)(ccj.as_mesh(model.meshes(new)), state)
on_jax = jax.nn.sigmoid(logits)

print("NumPy:", on_numpy.ravel(), " JAX:", on_jax.ravel())
assert np.allclose(on_numpy, on_jax, rtol=0, atol=1e-5)
assert on_numpy[0] > on_numpy[1]
