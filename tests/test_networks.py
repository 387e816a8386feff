"""The networks: their equations, their symmetries, and that they learn what is there and nothing else."""

import dataclasses

import numpy as np
import pytest
import reference
import torch
from forecasting import CONDITION, CPU, OUTPUTS, TIMES, ensemble, held_out, labelled, model_of, start
from torch_geometric.data import Batch

from benchmarks.peers import metalayer_cdgnet
from flockcast import Condition, FlockcastError, Model, find_neighbours, load_model, load_runs, read_tracks, simulate
from flockcast.forecast import devices, training
from flockcast.forecast.calibration import calibrate, split_seeds
from flockcast.forecast.model_file import save_model
from flockcast.forecast.networks.building import build_network
from flockcast.forecast.networks.parts.direct import augment
from flockcast.forecast.simulated.scope import Cell, RunScope
from flockcast.forecast.simulated.states import RunStarts
from flockcast.forecast.sparse import Incidence, sum_mutual
from flockcast.forecast.training import Checkpoint, Schedule, train
from flockcast.geometry.graph import build_graph
from flockcast.geometry.neighbours import Neighbours
from flockcast.pipeline.keys import Block, Seeds
from flockcast.pipeline.layout import runs_file
from flockcast.pipeline.stages.export_gsd import export_gsd
from flockcast.pipeline.stages.simulate import simulate as simulate_block

pytestmark = pytest.mark.xdist_group("networks")


def trained(architecture, updates, shuffled=False, checkpoint=None):
    network = build_network(architecture, OUTPUTS, 12)
    schedule = Schedule(updates, 600, max(0.005, network.architecture.learning_rate), 0)
    curve = train(
        network, [ensemble(range(200), shuffled)], [ensemble(range(200, 400), shuffled)], schedule, checkpoint
    )
    return model_of(network, ensemble(range(400, 599), shuffled), {"architecture": architecture, "width": 12}, curve)


@pytest.fixture(scope="module")
def equivariant():
    return trained("equivariant", 300)


def with_nearest(graph, nearest):
    """The same state with directed edges, from each particle's nearest few."""
    edges = find_neighbours(graph.positions, graph.box, nearest=nearest, radius=1.5)
    offsets = np.searchsorted(edges.individuals, np.arange(len(graph.ticks) + 1))
    return dataclasses.replace(graph, neighbours=Neighbours(offsets, edges.neighbours.astype(np.int32)))


@pytest.mark.parametrize("nearest", [None, 2])
def test_sparse_sums_have_the_values_and_gradients_of_dense_products(nearest):
    graph = build_graph(*start(n=40, box=9), 9)
    graph = with_nearest(graph, nearest) if nearest else graph
    bags = RunStarts(Condition(40, 9, 1), [graph], device=CPU).batch([0], False).neighbours
    incidence = Incidence(bags)
    senders, receivers = torch.eye(40, dtype=torch.float64)[torch.from_numpy(graph.edge_index())]
    adjacency, random = receivers.T @ senders, torch.Generator().manual_seed(0)
    assert adjacency.equal(adjacency.T) == (not nearest) and (adjacency.sum(0) == 0).any()
    products = [
        (incidence.sum_incoming, receivers.T),
        (lambda rows: incidence.sum_ends(*rows.chunk(2)), torch.cat([receivers, senders], dim=1)),
    ]
    if not nearest:
        products.append((lambda rows: sum_mutual(rows, bags), adjacency))
    for sparse, dense in products:
        rows = torch.randn(dense.shape[1], 3, dtype=torch.float64, generator=random, requires_grad=True)
        results = [(each, *torch.autograd.grad(each.sin().sum(), rows)) for each in (sparse(rows), dense @ rows)]
        torch.testing.assert_close(*results)


@pytest.mark.parametrize("nearest", [None, 2])
def test_the_fast_block_is_metalayers_function_and_has_its_gradients(nearest):
    sparse = Condition(40, 9, 1)  # some particles have no neighbour
    graphs = [build_graph(*start(seed, n=40, box=9), 9) for seed in range(3)]
    graphs = [with_nearest(graph, nearest) for graph in graphs] if nearest else graphs
    network = build_network("cdgnet", OUTPUTS, 8)
    fast = network.estimate(RunStarts(sparse, graphs, device=CPU).batch(range(3), True)).mean
    plain = metalayer_cdgnet(network, Batch.from_data_list([graph.to_pyg() for graph in graphs]))
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(output.square().sum(), list(network.parameters())) for output in (fast, plain))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["equivariant", "cdgnet", "gn_active"])
def test_a_graph_without_edges_gets_a_forecast(architecture):
    lonely = RunStarts(Condition(2, 20, 1), [build_graph([[1, 1], [9, 9]], [0, 1], 20)], device=CPU)
    assert build_network(architecture, OUTPUTS, 8).estimate(lonely.batch([0], True)).mean.isfinite().all()


def test_augmented_runs_still_obey_the_model():
    run = simulate(60, 4.5, 0, 1, steps=1)
    later = np.column_stack([run.positions[1], np.cos(run.headings[1]), np.sin(run.headings[1])])
    batch = RunStarts(
        CONDITION, [build_graph(run.positions[0], run.headings[0], 4.5)], None, later[None, None], CPU
    ).batch([0], True)
    seen, random = set(), np.random.default_rng(0)
    for _ in range(40):
        moved = augment(batch, random, shift=True)
        positions, (cos, sin), future = (
            moved.positions[0].double().numpy(),
            moved.headings[0].numpy().T,
            moved.particles[0, 0].numpy(),
        )
        again = simulate(box=4.5, eta=0, steps=1, positions=positions, headings=np.arctan2(sin, cos))
        assert np.abs(reference.minimum_image(again.positions[1] - future[:, :2], 4.5)).max() < 1e-5
        np.testing.assert_allclose(np.cos(again.headings[1]), future[:, 2], atol=1e-4)
        receivers = np.repeat(np.arange(60), batch.neighbours.offsets.diff())
        gaps = reference.minimum_image(positions[batch.neighbours.indices] - positions[receivers], 4.5)
        np.testing.assert_allclose(moved.displacements, gaps, atol=1e-5)
        seen.add((round(float(cos[0]), 4), round(float(sin[0]), 4)))
    assert len(seen) == 8


@pytest.mark.parametrize("architecture", ["cdgnet", "gn_active"])
def test_the_papers_networks_learn(architecture):
    assert held_out(trained(architecture, 120))["skill_low"][0] > 0.4


def test_the_equivariant_network_has_skill_and_honest_intervals(equivariant):
    result = held_out(equivariant)
    assert result["skill_low"].min() > 0.9
    assert ((result["coverage"] > 0.82) & (result["coverage"] < 0.97)).all()


def test_it_knows_nothing_of_the_particles_future_until_it_is_taught(equivariant):
    test = ensemble(range(1000, 1020))
    untaught = model_of(build_network("equivariant", OUTPUTS, 12), test, {})
    true = test.particles[..., 2:].numpy()
    before, after = (
        ((model.predict(test)[1][..., 2:] - true) ** 2).mean() / (true**2).mean() for model in (untaught, equivariant)
    )
    assert before > 0.4 and after < 0.1


@pytest.mark.parametrize("architecture", ["equivariant", "cdgnet"])
def test_shuffled_labels_give_no_skill(architecture):
    assert np.abs(held_out(trained(architecture, 100, shuffled=True))["skill"]).max() < 0.1


@pytest.mark.parametrize("symmetry", ["order", "shift", "quarter turn", "mirror"])
def test_forecasts_are_invariant(equivariant, symmetry):
    positions, headings = start()
    changed = {
        "order": (positions[::-1], headings[::-1]),
        "shift": ((positions + np.array([1.234, 3.21])) % 4.5, headings),
        "quarter turn": (positions[:, ::-1] * [-1, 1] % 4.5, headings + np.pi / 2),
        "mirror": (positions * [1, -1] % 4.5, -headings),
    }[symmetry]
    expected, found = equivariant.forecast(positions, headings), equivariant.forecast(*changed)
    np.testing.assert_allclose(np.c_[found.va, found.interval], np.c_[expected.va, expected.interval], atol=1e-4)
    assert abs(equivariant.forecast(*start(2001)).va - expected.va).min() > 1e-2


def test_a_saved_model_gives_the_same_forecast(equivariant, tmp_path):
    save_model(equivariant, tmp_path / "model.safetensors")
    forecast = load_model(tmp_path / "model.safetensors").forecast(*start())
    np.testing.assert_allclose(forecast.va, equivariant.forecast(*start()).va, atol=1e-5)
    assert forecast.times.tolist() == TIMES and forecast.positions.shape == (2, 60, 2)
    assert (np.diff(np.c_[[0, 0], forecast.interval[:, 0], forecast.va, forecast.interval[:, 1], [1, 1]]) >= 0).all()
    (tmp_path / "model.safetensors").write_bytes(b"not a model")
    with pytest.raises(FlockcastError, match="damaged"):
        load_model(tmp_path / "model.safetensors")


def test_states_outside_the_models_scope_are_refused(equivariant):
    positions, headings = start()
    swirl = 2 * np.pi * positions[:, 0] / 4.5
    for state, options, cause in [
        (start(n=61), {}, "N = 60, and this state has N = 61"),
        ((positions, headings), {"eta": 2}, "eta = 0.1"),
        ((100 * positions, headings), {}, "more than the box"),
        ((positions / 3, headings), {}, "neighbours each"),
        ((positions, 0 * headings), {}, "already ordered"),
        ((positions, swirl), {}, "already aligned"),
        ((positions, headings[1:]), {}, "headings must have shape"),
    ]:
        with pytest.raises(FlockcastError, match=cause):
            equivariant.forecast(*state, **options)


def test_an_interval_is_stated_only_for_states_like_those_of_the_calibration(equivariant):
    positions, headings = start()
    rare = np.where(np.arange(60) < 22, np.angle(np.exp(1j * headings[22:]).sum()), headings)
    for state, options, cause in [
        (start(n=61), {"extrapolate": True}, "N = 61"),
        ((positions, 0 * headings), {"extrapolate": True}, "already ordered"),
        ((100 * positions, headings), {"extrapolate": True}, "more than the box"),
        ((positions, rare), {}, "already ordered"),
    ]:
        forecast = equivariant.forecast(*state, **options)
        assert np.isfinite(forecast.va).all() and np.isnan(forecast.interval).all() and cause in forecast.no_interval
    usual = equivariant.forecast(positions, headings, extrapolate=True)
    assert usual.no_interval is None and (np.diff(usual.interval) > 0).all()


@pytest.mark.parametrize(("train", "validation"), [(3, 9), (16, 9), (40, 10), (100, 29), (100, 100), (2000, 1000)])
def test_runs_that_size_the_intervals_do_nothing_else(train, validation):
    split = split_seeds(range(train), range(5000, 5000 + validation))
    fitting, choosing, calibrating = ([seed for seeds in part for seed in seeds] for part in split)
    assert sorted(fitting + choosing + calibrating) == [*range(train), *range(5000, 5000 + validation)]
    assert len(fitting) >= max(2, train - 5) and choosing and len(calibrating) % 10 == 9 and min(calibrating) >= 5000


def test_intervals_from_nine_runs_cover_nine_in_ten_on_average(equivariant):
    network, runs = equivariant.network, ensemble(range(3000, 3900))
    with torch.no_grad():
        mean, spread, *_ = network.estimate(runs.batch(range(900), False))
    misses = (mean - runs.outputs).abs() / spread
    nines = (ensemble(range(first, first + 9)) for first in range(4000, 4720, 9))
    widths = [torch.tensor(calibrate(equivariant.forecaster, [[labelled(each)]]).numbers) for each in nines]
    assert np.mean([(misses <= width).double().mean() for width in widths]) == pytest.approx(0.9, abs=0.03)


def test_a_card_that_torch_cannot_use_is_passed_over_unless_it_is_asked_for(monkeypatch):
    def without_kernels(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(devices, "_cuda_fault", devices._cuda_fault.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    assert devices.choose_device("auto") == devices.choose_device("cpu") == CPU
    with pytest.raises(FlockcastError, match=r"no kernel image .* set device to cpu"):
        devices.choose_device("cuda")


def test_a_model_of_many_conditions_asks_which_and_takes_only_those(equivariant):
    cells = [Cell(CONDITION), Cell(dataclasses.replace(CONDITION, eta=1))]
    pooled = dataclasses.replace(equivariant, scope=RunScope(cells))
    assert (pooled.forecast(*start(), eta=0.1).va == equivariant.forecast(*start()).va).all()
    for options, cause in (({}, "say which eta"), ({"eta": 0.5}, "eta = 0.1, 1, and this state has eta = 0.5")):
        with pytest.raises(FlockcastError, match=cause):
            pooled.forecast(*start(), **options)


@pytest.mark.parametrize("architecture", ["equivariant", "gn_active"])
def test_an_interrupted_training_resumes_and_ends_with_the_same_weights(architecture, tmp_path, monkeypatch):
    checkpoint, descend, updates = Checkpoint(tmp_path / "checkpoint", "this training"), training._descend, []

    def interrupted(*arguments):
        updates.append(arguments[-1])
        if len(updates) == 12:
            raise KeyboardInterrupt
        descend(*arguments)

    undisturbed = trained(architecture, 40)
    monkeypatch.setattr(training, "_descend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        trained(architecture, 40, checkpoint=checkpoint)
    resumed = trained(architecture, 40, checkpoint=checkpoint)
    assert updates[12] == 10 and resumed.curve == undisturbed.curve
    torch.testing.assert_close(resumed.network.state_dict(), undisturbed.network.state_dict(), atol=0, rtol=0)
    assert training._resume(Checkpoint(checkpoint.path, "another training"), []) == []


def test_damaged_training_checkpoint_is_ignored(tmp_path):
    checkpoint, curve = Checkpoint(tmp_path / "checkpoint.safetensors", "training"), [{"update": 1}]
    training._save(checkpoint, [torch.ones(8)], curve)
    content = checkpoint.path.read_bytes()
    for stored, expected in ((content, curve), (content[:-1] + b"\0", []), (content[:-4], [])):
        checkpoint.path.write_bytes(stored)
        tensor = torch.zeros(8)
        assert training._resume(checkpoint, [tensor]) == expected and tensor.sum() == 8 * len(expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"eta": 2.5}, "eta = 0.1, and this state has eta = 2.5"),
        ({"beta": 0}, "beta = 1, and this state has beta = 0"),
        ({"model": Model(alignment="nematic")}, "alignment = polar, and this state has alignment = nematic"),
        ({"model": Model(speed=0.5)}, "speed = 0.03, and this state has speed = 0.5"),
    ],
)
def test_forecast_checks_the_runs_own_condition(equivariant, tmp_path, change, cause):
    block = Block(dataclasses.replace(CONDITION, **change), Seeds(0, 0), 1, (0, 1))
    simulate_block(block, 1, study=tmp_path)
    path = tmp_path / runs_file(block)
    export_gsd(path, tmp_path / "run.gsd")
    for source in (*load_runs(path), read_tracks(path), read_tracks(tmp_path / "run.gsd")):
        with pytest.raises(FlockcastError, match=cause):
            equivariant.forecast(source)
        assert np.isnan(equivariant.forecast(source, extrapolate=True).interval).all()
    assert np.isfinite(equivariant.forecast(simulate(60, 4.5, 0.1, 1, steps=0)).interval).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("architecture", ["equivariant", "cdgnet", "gn_active"])
def test_cuda_agrees_with_the_cpu(architecture):
    results = []
    for device in (CPU, torch.device("cuda")):
        network, runs = build_network(architecture, OUTPUTS, 12), ensemble(range(40), device=device)
        train(network, [runs], [ensemble(range(40, 60), device=device)], Schedule(5, 600, 1e-3, 0))
        results.append(network.estimate(runs.batch(range(40), network.edge_features)).mean.cpu())
    torch.testing.assert_close(*results, atol=1e-2, rtol=0)
