"""Feed the integration matrix to a transformer and to a PyG layer, trained end to end.

Row i of the matrix holds the integrals of the learned 1-forms over edge i. To a transformer the
rows are tokens, and to a graph network they are edge features. Both tell circles from figures of
eight, however these are turned and scaled.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn
from torch_geometric.nn import GINEConv, global_mean_pool

import cochains as cc
from cochains import io, plot
from cochains.backends import torch as cct

EDGES, WIDTH = 10, 16
rng = np.random.default_rng(0)
torch.manual_seed(0)


def sample(count):
    labels = np.arange(count) % 2
    time = np.linspace(0, 2 * np.pi, EDGES, endpoint=False) + rng.uniform(0, 7, (count, 1))
    curves = np.cos(time) + 1j * np.sin((1 + labels[:, None]) * time)
    curves *= rng.uniform(0.7, 1.3, (count, 1)) * np.exp(1j * rng.uniform(0, 7, (count, 1)))
    loops = io.from_paths(np.stack([curves.real, curves.imag], axis=-1), closed=True)
    return cct.as_mesh(loops), torch.tensor(labels)


class EdgeTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = cct.IntegrationLayer(cct.NeuralForm(2, 1, WIDTH, (16,)), readout=None)
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 2, 32, dropout=0, batch_first=True)
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, loops):
        # A batch lists its edges member after member, and these members are equally long.
        tokens = self.tokens(loops).reshape(len(loops), EDGES, WIDTH)
        return self.head(self.encoder(tokens).mean(dim=1))


class GraphNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.form = cct.NeuralForm(2, 1, WIDTH, (16,))
        self.convolution = GINEConv(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU()))
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, loops):
        data = io.to_pyg(loops, edge_attr=cc.integrate(self.form, loops, exact_to=5))
        nodes = self.convolution(
            torch.zeros(data.num_nodes, WIDTH), data.edge_index, data.edge_attr
        )
        return self.head(global_mean_pool(nodes, data.batch))


(loops, labels), (new_loops, new_labels) = sample(40), sample(100)
network = GraphNetwork()
for model in (EdgeTransformer(), network):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(50):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(loops), labels).backward()
        optimiser.step()
    accuracy = (model(new_loops).argmax(dim=1) == new_labels).float().mean().item()
    print(f"{type(model).__name__}: accuracy on new loops {accuracy:.2f}")
    assert accuracy > 0.9

matrix = cc.integrate(network.form, new_loops[:2], exact_to=5)
plot.integration_matrix(matrix).set_title("a circle (above) and a figure of eight")
plt.savefig("integration_matrix_features.png")
