"""What the models of molecules see, and what they must not."""

import itertools

import equinox as eqx
import numpy as np
import pytest
import scipy.spatial
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.transform import Rotation

import cochains as cc
from cochains import data, models
from cochains._complex.padding import Buckets
from cochains._nn.encoders import bonds
from cochains._nn.layers import under
from cochains._nn.recipes.bonds import Bonds
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.data._copies import copies_among
from cochains.models._presets.molecules import MoleculesPreset

PAIRS = {
    "mirror images": ("C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"),
    "four heavy neighbours": ("C[C@](F)(Cl)Br", "C[C@@](F)(Cl)Br"),
    "a lone pair": ("C[S@](=O)CC", "C[S@@](=O)CC"),
    "arms that differ far away": ("CCCCCCC[C@H](O)CCCCCC", "CCCCCCC[C@@H](O)CCCCCC"),
    "E and Z": ("C/C=C/C", "C/C=C\\C"),
    "four substituents": ("F/C(Cl)=C(/Br)C", "F/C(Cl)=C(\\Br)C"),
    "an oxime": ("C/C=N/O", "C/C=N\\O"),
    "cis and trans, 1,4": ("C[C@H]1CC[C@@H](C)CC1", "C[C@H]1CC[C@H](C)CC1"),
    "cis and trans, 1,3": ("O[C@H]1C[C@@H](O)C1", "O[C@H]1C[C@H](O)C1"),
    "decalins": ("C1CC[C@H]2CCCC[C@@H]2C1", "C1CC[C@H]2CCCC[C@H]2C1"),
    "pseudo-asymmetry": ("OC[C@H](O)[C@H](O)[C@H](O)CO", "OC[C@H](O)[C@@H](O)[C@H](O)CO"),
    "bond orders": ("CC1=C(C)C=CC=CC=C1", "CC1=CC=CC=CC=C1C"),
}
EVERY = [*itertools.chain(*PAIRS.values()), "c1ccc2ncccc2c1.[Na+].[Cl-]", "N->[Pt](Cl)Cl", "O"]
KNOWN_ELEMENTS = ["C[C@H](N)O", "C/C=N/O", "O", "C[C@@H](N)[C@H](C)O |&1:1,3|", *EVERY[16:18]]


def trained(dataset, target="size", **options):
    return models.train(dataset, target=target, options=models.Options(**{"epochs": 1} | options))


@pytest.fixture(scope="module")
def flat(molecules):
    return trained(data.read_dataset(molecules))


@pytest.fixture(scope="module")
def solid(molecules):
    return trained(data.read_dataset(molecules, conformers=True)[::3], channels=16)


def spellings(smiles, count):
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), count, randomSeed=1)


def embedded(smiles):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(molecule, randomSeed=0)
    return molecule


def write_sdf(path, molecules):
    with Chem.SDWriter(path) as writer:
        for molecule in molecules:
            writer.write(molecule)
    return path


def write_xyz(path, molecule, frames):
    symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    blocks = (
        [
            f"{len(symbols)}",
            "",
            *(f"{s} {x} {y} {z}" for s, (x, y, z) in zip(symbols, own, strict=True)),
        ]
        for own in frames
    )
    path.write_text("\n".join(itertools.chain(*blocks)))
    return path


@pytest.mark.parametrize("name", PAIRS)
def test_isomers_differ_and_their_spellings_do_not(flat, name):
    assert len({Chem.CanonSmiles(smiles) for smiles in PAIRS[name]}) == 2
    one, other = (flat.embed([smiles, *spellings(smiles, 12)]) for smiles in PAIRS[name])
    rounding = max(np.ptp(one, axis=0).max(), np.ptp(other, axis=0).max())
    assert rounding < 1e-4
    assert np.abs(one[0] - other[0]).max() > max(20 * rounding, 1e-4)


def test_conformers_do_not_depend_on_the_spelling_and_show_the_hand(solid):
    for smiles in [*PAIRS["mirror images"], PAIRS["E and Z"][1], "[Na+].CC(=O)[O-]"]:
        assert np.ptp(solid.embed([smiles, *spellings(smiles, 4)]), axis=0).max() < 1e-4
    assert np.ptp(solid.embed(PAIRS["mirror images"]), axis=0).max() > 1e-3


# Each list holds the spellings of one substance.
MIXTURES = [
    ["C[C@H](N)O |&1:1|", "C[C@@H](N)O |&1:1|", "C[C@@H](N)O |o1:1|", "CC(N)O", "C[C@H](N)O |r|"],
    ["C[C@H](N)O", "C[C@H](N)O |a:1|"],
    [
        "C[C@H](N)[C@H](O)F |&1:1,3|",
        "C[C@@H](N)[C@@H](O)F |&1:1,3|",
        "F[C@@H](O)[C@H](C)N |o2:1,3|",
        "C[C@@H](N)[C@@H](O)F |r|",
    ],
    ["C[C@H](N)[C@@H](O)F |&1:1,3|", "C[C@@H](N)[C@H](O)F |&1:1,3|"],
    ["C[C@H](N)[C@H](O)F"],
    ["C[C@H](N)[C@H](O)F |a:1,&1:3|", "C[C@H](N)[C@@H](O)F |a:1,&1:3|", "C[C@H](N)C(O)F"],
    ["C[C@@H](O)[C@@H](O)C |&1:1,3|", "C[C@H](O)[C@H](O)C |&1:1,3|", "C[C@@H](O)[C@@H](O)C"],
    ["C[C@@H]1C[C@H]1O |&1:1,3|", "C[C@H]1C[C@@H]1O |&1:1,3|"],
    ["C[C@@H]1C[C@H]1O |&1:1,&2:3|", "C[C@@H]1C[C@@H]1O |&1:1,&2:3|", "CC1CC1O"],
    ["C[C@H]1CC[C@@H](C)CC1 |&1:1|", "C[C@H]1CC[C@H](C)CC1 |&1:4|", "CC1CCC(C)CC1"],
]


@pytest.mark.parametrize("name", ["flat", "solid"])
def test_a_mixture_is_one_substance_whichever_member_is_written(request, name):
    each = [request.getfixturevalue(name).embed(texts) for texts in MIXTURES]
    assert [np.ptp(own, axis=0).max() < 1e-4 for own in each] == [True] * len(each)
    assert np.abs(each[2][0] - each[3][0]).max() > 1e-4
    if name == "flat":
        assert scipy.spatial.distance.pdist([own[0] for own in each], "chebyshev").min() > 1e-4


def test_an_sdf_keeps_its_racemates(flat, tmp_path):
    texts = MIXTURES[2][:2] + MIXTURES[0][:2]
    dataset = data.read_dataset(write_sdf(tmp_path / "a.sdf", map(embedded, texts)))
    np.testing.assert_allclose(flat.embed(dataset), flat.embed(texts), atol=1e-4)
    np.testing.assert_allclose(flat.embed(dataset.table["smiles"]), flat.embed(texts), atol=1e-4)


def test_a_list_of_smiles_keeps_its_racemates(tmp_path):
    (tmp_path / "a.smi").write_text("C[C@H](N)O |&1:1| lot 7\nCCO\t|a|b\n\nCN\t|$;R$|\n")
    table = data.read_dataset(tmp_path / "a.smi").table
    assert table["smiles"] == ["C[C@H](N)O |&1:1|", "CCO", "CN |$;R$|"]
    assert table["name"] == ["lot 7", "|a|b", ""]


def test_the_spellings_of_a_mixture_are_copies():
    mixtures = data.from_smiles(itertools.chain(*MIXTURES))
    groups = copies_among(mixtures, np.arange(len(mixtures)), 1, False)
    expected = np.repeat(np.arange(len(MIXTURES)), list(map(len, MIXTURES)))
    np.testing.assert_array_equal(groups[:, None] == groups, expected[:, None] == expected)


def test_atoms_far_from_the_origin_keep_their_places(solid, tmp_path):
    molecule = embedded("CC(=O)N")
    points = molecule.GetConformer().GetPositions().round(4)
    frames = write_xyz(tmp_path / "a.xyz", molecule, [points, points + np.array([5e5, 5e6, -3e4])])
    molecule.GetConformer().SetPositions(points + 9e4)
    data.read_dataset(write_sdf(tmp_path / "a.sdf", [molecule])).save(tmp_path / "packed")
    near, far = solid.embed(data.read_dataset(frames))
    (packed,) = solid.embed(data.read_dataset(tmp_path / "packed"))
    np.testing.assert_allclose([far, packed], [near, near], atol=1e-4)


def test_moved_atoms_meet_their_new_neighbours(solid, tmp_path):
    molecule = embedded("CCO")
    points = molecule.GetConformer().GetPositions()
    frames = data.read_dataset(write_xyz(tmp_path / "a.xyz", molecule, [4 * points, points]))
    solid.save(tmp_path / "model")
    apart, together = (solid.meshes(frames[[n]]) for n in (0, 1))
    moved, expected = apart.with_points(together.points), solid.predict(frames[[1]])
    on_torch = cct.Predictor.load(tmp_path / "model")
    np.testing.assert_allclose(on_torch(cct.as_mesh(moved)).detach(), expected, rtol=1e-4)
    on_jax, state = ccj.Predictor.load(tmp_path / "model")
    found = eqx.filter_jit(on_jax)(ccj.as_mesh(moved), state)[0]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_an_sdf_in_any_order_of_atoms_is_its_smiles(flat, tmp_path, rng):
    some = [smiles for pair in list(PAIRS.values())[::2] for smiles in pair]
    shuffled = (
        Chem.RenumberAtoms(m, rng.permutation(m.GetNumAtoms()).tolist())
        for m in map(embedded, some)
    )
    found = flat.embed(write_sdf(tmp_path / "a.sdf", shuffled))
    np.testing.assert_allclose(found, flat.embed(some), atol=1e-4)


def test_stereocentres_are_positive_tetrahedra_and_sides_point_one_way():
    # A conformer of a decalin may be of the same molecule with its two centres swapped.
    some = EVERY[:18] + EVERY[20:22]
    dataset = data.from_smiles(some, conformers=True)
    points, (rows, places, _) = dataset.meshes.points, dataset._marks["sides"]
    corners = points[dataset._marks["centres"].rows[:, 1:]]
    assert len(corners) == sum(smiles.replace("@@", "@").count("@") for smiles in some)
    assert (np.linalg.det(corners[:, 1:] - corners[:, :1]) > 0.5).all()
    across = points[rows[:, 2]] - points[rows[:, 1]]
    firsts = np.arange(len(rows)) - places[:, 0]
    assert np.count_nonzero(places) == 10
    # A ring puckers, so each of its atoms has its own normal.
    ring_edges, ring_places, _ = dataset._marks["rings"]
    starts = np.arange(len(ring_edges)) - ring_places[:, 0]
    for edge in np.flatnonzero(places):
        pair = [firsts[edge], edge]
        atoms, normals = rows[pair, 0], across[[firsts[edge]] * 2]
        for ring in (ring_edges[starts == start] for start in np.unique(starts)):
            if np.isin(atoms, ring).all():
                after, before = dict(ring.tolist()), dict(ring[:, ::-1].tolist())
                arms = ([points[step[v]] - points[v] for v in atoms] for step in (after, before))
                normals = np.cross(*arms)
        assert np.sum(normals * across[pair], axis=1).prod() > 0


def test_no_two_elements_are_confused(flat):
    table = Chem.GetPeriodicTable()
    features = flat.embed([f"[{table.GetElementSymbol(z)}]" for z in range(1, 119)])
    gaps = np.abs(features[:, None] - features).max(axis=2) + np.eye(118)
    assert gaps.min() > 1e-3


def test_the_layers_start_from_what_atoms_are_and_not_from_counts_around_them():
    # The first atoms differ only in what lies two bonds away.
    one, other = (Bonds()(data.from_smiles([smiles])).points[0] for smiles in ("CCO", "CCN"))
    potential, counts = np.split(np.flatnonzero(one != other), [1])
    assert (potential.tolist(), len(counts)) == ([Bonds.own_dim - 1], 2)


def test_the_layers_integrals_are_those_of_the_core(flat):
    meshes = flat.meshes(["CC(O)CN"])
    first, form = flat.forms
    weights = under("encoder/layer0/bonds", flat._trained.weights)
    flux, inflow = bonds._on_bonds(weights, cc.integrate(first, meshes, exact_to=0).values, meshes)
    expected = cc.integrate(form, meshes, exact_to=1).values
    np.testing.assert_allclose(flux.values, expected, atol=1e-5)
    np.testing.assert_allclose(inflow, meshes.complex.boundary(1) @ expected, atol=1e-5)
    assert np.abs(expected).max() > 0.1


@pytest.mark.parametrize("name", ["flat", "solid"])
def test_batches_backends_and_padding_agree(request, name):
    model, some = request.getfixturevalue(name), KNOWN_ELEMENTS
    expected, own, meshes = model.predict(some), model._trained, model.meshes(some)
    assert np.isfinite(expected).all()
    for backend in ("torch", "jax"):
        np.testing.assert_allclose(model.predict(some, backend=backend), expected, rtol=1e-4)
    rejoined = cc.batch([meshes[3], meshes[[0, 1]]])
    found = own.outputs.decode(own.network(own.weights, own.statistics, rejoined)[0])
    np.testing.assert_allclose(found, expected[[3, 0, 1]], rtol=1e-5)
    assert Buckets(meshes).pad(rejoined)[0].attachments.keys() == meshes.attachments.keys()


def test_only_forms_learn_the_hand_of_a_stereocentre(tmp_path):
    arms = ["F", "Cl", "Br", "O", "N", "C", "S", "CC"]
    every = [
        f"{a}[C{hand}H]({b}){c}"
        for a, b, c in itertools.combinations(arms, 3)
        for hand in ("@", "@@")
    ]
    rows = [(s, Chem.FindMolChiralCenters(Chem.MolFromSmiles(s))[0][1]) for s in every]
    data.write_table(tmp_path / "hands.csv", ["smiles", "hand"], rows)
    dataset = data.read_dataset(tmp_path / "hands.csv")
    assert trained(dataset, "hand", epochs=25).report["test"]["accuracy"] > 0.9
    blind = trained(dataset, "hand", degree=0).predict(every)
    np.testing.assert_allclose(blind[::2], blind[1::2], atol=1e-6)


def test_a_longer_run_anneals_to_its_end(molecules):
    dataset = data.read_dataset(molecules)
    targets = data.select_targets(dataset, "size")
    assert (
        MoleculesPreset(models.Options(epochs=200), dataset, targets).schedule(5000).patience == 200
    )


def test_a_model_in_space_ignores_motions_and_order_but_not_mirrors(solid, tmp_path, rng):
    molecule = embedded(PAIRS["mirror images"][0])
    points, order = molecule.GetConformer().GetPositions(), rng.permutation(molecule.GetNumAtoms())
    moved = Rotation.random(rng=rng).apply(points) + 5
    frames = write_xyz(tmp_path / "a.xyz", molecule, [points, moved, -points])
    with pytest.raises(ValueError, match="trained on computed conformers"):
        solid.embed(frames)
    first, same, mirrored = solid.embed(data.read_dataset(frames))
    renumbered = write_sdf(tmp_path / "a.sdf", [Chem.RenumberAtoms(molecule, order.tolist())])
    np.testing.assert_allclose(same, first, atol=1e-4)
    np.testing.assert_allclose(solid.embed(data.read_dataset(renumbered))[0], first, atol=2e-3)
    assert np.abs(mirrored - first).max() > 20 * np.abs(same - first).max()


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_the_gradient_is_that_of_differences_in_the_files_order(solid, tmp_path, rng, backend):
    molecule = embedded("CC(=O)N")
    molecule = Chem.RenumberAtoms(molecule, rng.permutation(molecule.GetNumAtoms()).tolist())
    points = molecule.GetConformer().GetPositions()
    (gradient,) = solid.gradient(
        data.read_dataset(write_sdf(tmp_path / "a.sdf", [molecule])), backend=backend
    )
    steps = 2e-3 * np.eye(points.size).reshape(-1, *points.shape)
    frames = data.read_dataset(
        write_xyz(tmp_path / "a.xyz", molecule, [*(points + steps), *(points - steps)])
    )
    up, down = solid.predict(frames).reshape(2, *points.shape)
    np.testing.assert_allclose(gradient, (up - down) / 4e-3, atol=0.02 * np.abs(gradient).max())


def test_nothing_jumps_where_atoms_leave_each_others_reach(solid, tmp_path):
    distances = np.linspace(2, 5, 601)
    frames = [[[0, 0, 0], [0.96, 0, 0], [0, d, 0]] for d in distances]
    path = write_xyz(tmp_path / "a.xyz", embedded("O"), frames)
    slopes = np.array(solid.gradient(data.read_dataset(path)))[:, 2, 1]
    assert np.abs(np.diff(slopes)).max() < 0.1 * np.abs(slopes).max()
    assert not slopes[distances > 4.5].any()


def test_a_target_that_grows_with_size_is_a_sum_over_atoms(tmp_path):
    some = [embedded("C" * n + end) for n in range(1, 6) for end in ("", "O", "N", "F", "=O", "OC")]

    def energy(molecule):
        return sum(-10.0 * atom.GetAtomicNum() - 3 for atom in molecule.GetAtoms())

    for number, molecule in enumerate(some):
        molecule.SetDoubleProp("energy", energy(molecule) + number % 2)
    model = trained(data.read_dataset(write_sdf(tmp_path / "a.sdf", some)), "energy", channels=8)
    assert (model.report["preset"], model.invariance) == ("space", "rigid")
    large = embedded("C" * 12 + "O")
    # The file without hydrogens gets them, since the training data had all theirs.
    found = model.predict(write_sdf(tmp_path / "b.sdf", [large, Chem.RemoveHs(large)]))
    np.testing.assert_allclose(found[:, 0], energy(large), atol=8)
    (shares,) = model.explain(data.read_dataset(tmp_path / "b.sdf")[[0]])
    assert shares.baseline + shares.atoms.sum() == pytest.approx(found[0, 0], abs=1e-2)
    assert shares.elements.tolist() == [atom.GetAtomicNum() for atom in large.GetAtoms()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--invariance", "rigid"), "or pass --conformers"),
        (("--invariance", "intrinsic"), "does not fit these molecules"),
        (("--preset", "molecules", "--rank", 2), "takes no --readout or --rank"),
    ],
)
def test_a_model_that_does_not_fit_says_why(cli, molecules, tmp_path, arguments, cause):
    status, _, errors = cli(
        "train", molecules, "--target=size", "--out", tmp_path / "m", *arguments
    )
    assert (status, cause in errors) == (1, True), errors
