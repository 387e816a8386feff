import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from studies import ROOT

from flockcast import Condition, FlockcastError, Model
from flockcast.dynamics.spelling import spell_condition
from flockcast.papers.config import ConfigWithPapers
from flockcast.papers.plan import make_plan
from flockcast.pipeline.config.loading import load_config
from flockcast.pipeline.keys import Block, Seeds
from flockcast.pipeline.planning import costs
from flockcast.pipeline.planning.blocks import cover

STUDY = "N: 100, L: 5, eta: 1, seeds: 0-3, steps: 100"


def load(overlay):
    return load_config(ConfigWithPapers, ROOT / "config.yaml", yaml.safe_load(overlay))


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_presets_are_valid(preset):
    assert len(make_plan(load((ROOT / f"presets/{preset}.yaml").read_text())).figures()) > 33


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("studys: {}", "studys: unknown key; did you mean studies?"),
        (f"studies: {{a: {{{STUDY}, Beta: 1}}}}", "studies.a.Beta: unknown key; did you mean beta?"),
        ("forecasts: {liu: {networks: {gn_active: {widht: 3}}}}", "did you mean width?"),
        (
            "forecasts: {liu: {networks: {gnactive: {}}}}",
            "liu.networks: there is no network gnactive; did you mean gn_",
        ),
        ("forecasts: {liu: {networks: {gat: {}}}}", "name its file under code"),
        ("code: {ceiling: mine.py}", "one of flockcast's own"),
        ("papers: {liu3: {L: -7}}", "papers.liu3.L: should be greater than 0, but is -7"),
        ("papers: {liu3: {eta: '0,1'}}", "papers.liu3.eta: should be a valid number"),
        ("papers: {liu3: {beta: [0,1, 0,5]}}", "write decimals with a point"),
        ("papers: {liu3: {N: yes}}", "a number is needed"),
        ("papers: {liu3: {rho: 4}}", "two of N, L and rho"),
        ("papers: {liu3: {seeds: 9-3}}", "rising range"),
        ("papers: {liu3: {seeds: 0-99999999}}", "at most 10,000,000"),
        ("papers: {liu3: {eta: [1, 2]}}", "liu3 is drawn against beta"),
        ("papers: {wang2_noise: {steps: 100}}", "papers.wang2_noise: times has 20000, past the end of the run"),
        ("forecasts: {wang: {train: 5-30}}", "forecasts.wang: train (5-30) and validation (10-18) overlap"),
        ("forecasts: {liu: {test: 100}}", "overlap"),
        ("forecasts: {liu: {validation: 60-62}}", "at least 9 seeds"),
        ("forecasts: {wang: null}", "need forecasts.wang"),
        ("studies: {a: {N: 100, L: 5}}", "studies.a.eta: this key is required"),
        (f"studies: {{'../a; rm': {{{STUDY}}}}}", "a name starts with a letter"),
        (f"studies: {{a: {{{STUDY}, speed: [1, 2]}}}}", "studies.a.speed: put it under model"),
        ("measure_options: {va_histogram: {bin: 3}}", "va_histogram has no bin; it has bins"),
        ("code: {va: mine.py}", "one of flockcast's own"),
        ("studies: {a: {N: 100, L: 5, eta: 1, seeds: 0, steps: 1.55e1}}", "studies.a.steps: should be a valid integer"),
        ("subfolder: Runs", "one of the workflow's own folders"),
        ("forecasts: {liu: {pool: {N: 9, L: 3, eta: 1, model: {speed: 1}}}}", "must have the same model"),
        ("papers: {liu4: {Ly: 3}}", "forecasts need a square box"),
        ("papers: {liu4: {model: {alignment: nematic}}}", "forecasts need polar alignment within a radius"),
        ("papers: {liu4: {model: {neighbours: 7}}}", "forecasts need polar alignment within a radius"),
        (f"studies: {{a: {{{STUDY}, model: {{neighbours: 7, radius: 2}}}}}}", "radius has no effect with neighbours"),
        (f"studies: {{a: {{{STUDY}, model: {{neighbours: 65}}}}}}", "less than or equal to 64"),
    ],
)
def test_mistakes_name_the_key_and_the_fix(overlay, message):
    with pytest.raises(FlockcastError) as refusal:
        load(overlay)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "line 3: a is given twice"),
        ("a:\n\tb: 1\n", "line 2"),
        ("- a", "must hold keys"),
        ("seeds: 1:49", "write 1:49 without"),
        ("a: 1\nN: 0300", "line 2: write 0300"),
    ],
)
def test_broken_yaml_names_the_line(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(FlockcastError, match=message):
        load_config(ConfigWithPapers, tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (f"{STUDY}, times: [50]", "add a measure, or drop times"),
        (f"{STUDY}, measure: rotatoin", "did you mean rotation?"),
        ("N: 3, L: 5, eta: 1, seeds: 0, steps: 10, measure: k", "N from 4"),
        ("N: 300000, L: 500, eta: 1, seeds: 0, steps: 10, measure: k", "up to 200,000"),
    ],
)
def test_a_measure_that_cannot_be_taken_is_refused_before_any_run(study, message):
    with pytest.raises(SystemExit, match=f"the study a: .*{message}"):
        make_plan(load(f"studies: {{a: {{{study}}}}}"))


def test_any_parameter_of_the_model_is_an_axis():
    model = "{noise: [angular, vectorial, Angular]}"
    with pytest.raises(FlockcastError, match="repeated"):
        load(f"studies: {{a: {{{STUDY}, model: {model}}}}}")
    study = load(f"studies: {{a: {{{STUDY}, model: {{noise: [angular, vectorial], radius: [1, 2]}}}}}}").studies["a"]
    assert study.varied == ["radius", "noise"] and len(study.conditions) == 4
    assert Condition(100, 5, 1, 0, Model(radius=2, noise="vectorial")) in study.conditions


def test_an_overlay_can_drop_the_papers():
    assert all("wang" not in path for path in make_plan(load("papers: null")).figures())


def test_a_task_with_a_capital_can_be_among_the_figures():
    task = "{conditions: {N: 9, L: 3, eta: 1}, times: 5, train: 0-9, validation: 10-19, test: 20-29}"
    plan = make_plan(load(f"{{forecasts: {{Mine: {task}}}, skill_in_figures: Mine}}"))
    assert "results/figures/skill_Mine.png" in plan.figures()


def test_a_name_cannot_shadow_a_figure():
    with pytest.raises(SystemExit, match="liu3 is used twice"):
        make_plan(load(f"studies: {{Liu3: {{{STUDY}}}}}"))


def test_values_may_be_typed_in_several_ways():
    typed = load("studies: {a: {N: '100', rho: 4.0, eta: 1e0, seeds: 0 - 3, steps: 100, model: {noise: Vectorial}}}")
    assert typed.studies["a"].conditions == [Condition(100, 5, 1, 0, Model(noise="vectorial"))]
    assert typed.studies["a"].seeds == Seeds(0, 3)


def test_whole_numbers_may_have_an_exponent():
    study = load("studies: {a: {N: 1e3, L: 5, eta: 1, seeds: 0, steps: 1e5, measure: k, times: [2.5E4]}}").studies["a"]
    assert (study.N, study.steps, study.times) == ([1000], 100_000, [25_000])


@pytest.mark.parametrize(("grid", "density"), [("L: 5, rho: 0.1", 0.08), ("L: 5, rho: 4", 4), ("N: 500, rho: 3", 3)])
def test_the_density_is_the_one_that_is_simulated(grid, density):
    study = load(f"studies: {{a: {{{grid}, eta: 1, seeds: 0, steps: 10}}}}").studies["a"]
    ((condition, label),) = study.densities.items()
    assert label == density == pytest.approx(condition.density, rel=2e-5)


@pytest.mark.parametrize(
    ("grid", "keys"),
    [
        ("L: 16, Ly: [4, 16], rho: 2", ["N~128/L~16/Ly~4", "N~512/L~16"]),
        ("N: 128, Ly: 4, rho: [1, 2]", ["N~128/L~32/Ly~4", "N~128/L~16/Ly~4"]),
    ],
)
def test_a_key_has_ly_only_for_a_rectangle(grid, keys):
    study = load(f"studies: {{a: {{{grid}, eta: 1, seeds: 0, steps: 10}}}}").studies["a"]
    blocks = [Block.parse(f"{key}/eta~1/beta~0/seed~0/steps~10") for key in keys]
    assert study.conditions == [block.condition for block in blocks]
    with pytest.raises(FlockcastError, match="write N~9/L~3/eta"):
        Block.parse("N~9/L~3/Ly~3/eta~1/beta~0/seed~0/steps~10")


def test_a_panel_too_large_for_k_is_drawn_and_left_out_of_the_claims():
    panels = [{"N": n, "L": 300, "eta": 1, "t": 0} for n in (300, 300_000, 300)]
    plan = make_plan(load(yaml.safe_dump({"papers": {"wang1": panels}})))
    assert "N~300000" in plan.recipes["wang1"].inputs()[1] and "claim_wang1c" not in plan.studies


def test_a_number_has_one_spelling():
    assert spell_condition(Condition(300, 7.0, 0.1 + 0.2, -0.0)) == "N~300/L~7/eta~0.3/beta~0"


@given(
    st.integers(1, 10**9),
    st.floats(0.01, 1e3),
    st.floats(0, 6),
    st.sets(st.integers(0, 99), max_size=30),
    st.booleans(),
)
def test_a_key_survives_its_own_spelling(n, box, eta, times, variant):
    model = Model(speed=0.5, weights="unit") if variant else Model()
    key = str(Block(Condition(n, box, eta, 1, model), Seeds(3, 9), 99, tuple(sorted(times)), int(variant)))
    parsed = Block.parse(key)
    assert (str(parsed), parsed.times, parsed.condition.model) == (key, tuple(sorted(times)), model)


def test_blocks_cover_the_seeds_and_reuse_what_is_stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    condition = Condition(4000, 31.6, 1)
    for seeds in (Seeds(0, 11), Seeds(30, 39)):
        folder = tmp_path / "results/runs" / str(Block(condition, seeds, 20_000))
        folder.mkdir(parents=True)
        (folder / "run.h5").touch()
    blocks = cover(Block(condition, Seeds(5, 79), 20_000))
    assert [str(block.seeds) for block in blocks] == ["0-11", "12-29", "30-39", "40-59", "60-79"]


def test_resources_follow_the_work_and_grow_on_retry():
    small, large = (costs.simulate(Block(Condition(n, 500, 1), Seeds(0, 9), 10_000, (0,))) for n in (1000, 10**6))
    assert large.mem_mb() > 2 * small.mem_mb() and large.runtime() > 10 * small.runtime()
    assert large.mem_mb(2) >= 2 * large.mem_mb() - 1 and large.runtime(2) >= 2 * large.runtime() - 1


def test_jobs_that_need_no_torch_do_not_import_it():
    stages = [
        path.stem
        for path in (ROOT / "src/flockcast/pipeline/stages").glob("*.py")
        if path.stem not in ("train_gn", "predict", "probe")
    ]
    imports = "; ".join(f"import flockcast.pipeline.stages.{stage}" for stage in stages)
    subprocess.run([sys.executable, "-c", f"{imports}; import sys; assert 'torch' not in sys.modules"], check=True)


def test_planning_imports_nothing_slow():
    plan = f"make_plan(load_config(ConfigWithPapers, {str(ROOT / 'config.yaml')!r})); [*map(find_measure, BUILT_IN)]"
    program = f"""
import sys
from flockcast.measures.catalogue import BUILT_IN, find_measure
from flockcast.papers.config import ConfigWithPapers
from flockcast.papers.plan import make_plan
from flockcast.pipeline.config.loading import load_config
{plan}
assert not (slow := {{"h5py", "numba", "scipy", "sklearn", "torch"}} & set(sys.modules)), slow
"""
    subprocess.run([sys.executable, "-c", program], check=True)
