# Training, predicting, scoring and export. {task} is a name under `forecasts` in the config.
# {part} is /CONDITION/seed~TRAIN for simulated runs, and empty for recordings.

SEED_RANGE = r"(0|[1-9]\d*)-[1-9]\d*"
MODEL_PATH = {"task": r"[^/]+", "part": f"(/.+/seed~{SEED_RANGE})?", "network": r"[a-z][a-z0-9_]*"}


rule build_track_graphs:
    """One split of a task on recordings, with each individual's nearest neighbours and the targets of each frame."""
    input:
        lambda wildcards: plan.forecasts.task(wildcards).get_recording(wildcards.split).list_inputs(has_producer),
    output:
        "results/forecasts/{task}/graphs/{split}.h5",
    log:
        "results/logs/build_track_graphs/{task}/{split}.log",
    benchmark:
        "results/benchmarks/build_track_graphs/{task}/{split}.tsv"
    wildcard_constraints:
        task=one_of(plan.forecasts.recorded),
        split="train|validation|test",
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: plan.forecasts.task(wildcards).footage_cost(wildcards.split)),
    params:
        settings=lambda wildcards: plan.forecasts.task(wildcards).footage_settings(wildcards.split),
    script:
        "../workflow/scripts/build_track_graphs.py"


rule train_gn:
    """Train one network; an interrupted training resumes from its checkpoint."""
    input:
        plan.forecasts.training_inputs,
    output:
        model=update("results/forecasts/{task}{part}/{network}/model.safetensors"),
        curve="results/forecasts/{task}{part}/{network}/learning.parquet",
    log:
        "results/logs/train_gn/{task}{part}/{network}.log",
    benchmark:
        "results/benchmarks/train_gn/{task}{part}/{network}.tsv"
    wildcard_constraints:
        **MODEL_PATH,
    conda:
        conda_env("networks")
    threads: lambda wildcards: plan.forecasts.training_settings(wildcards).threads
    resources:
        **resources(plan.forecasts.network_cost),
        gpu=plan.forecasts.gpus,
    params:
        settings=plan.forecasts.training_settings,
    script:
        "../workflow/scripts/train_gn.py"


rule predict:
    """Forecast the test runs of one condition, or the test recordings."""
    input:
        model=plan.forecasts.model,
        runs=plan.forecasts.test_inputs,
    output:
        predictions="results/forecasts/{task}{part}/{network}/{test}/predictions.parquet",
        particles="results/forecasts/{task}{part}/{network}/{test}/particles.parquet",
        cost="results/forecasts/{task}{part}/{network}/{test}/cost.parquet",
    log:
        "results/logs/predict/{task}{part}/{network}/{test}.log",
    benchmark:
        "results/benchmarks/predict/{task}{part}/{network}/{test}.tsv"
    wildcard_constraints:
        **MODEL_PATH,
        test=f"test(~{SEED_RANGE})?",
    group:
        group_if_short("predictions", plan.forecasts.network_cost)
    conda:
        conda_env("networks")
    threads: 1
    resources:
        **resources(plan.forecasts.network_cost),
    params:
        settings=plan.forecasts.prediction_settings,
    script:
        "../workflow/scripts/predict.py"


rule probe:
    """How a network of recordings expects one neighbour to turn an individual."""
    input:
        model="results/forecasts/{task}/{network}/model.safetensors",
        training="results/forecasts/{task}/graphs/train.h5",
    output:
        "results/forecasts/{task}/{network}/response.parquet",
    log:
        "results/logs/probe/{task}/{network}.log",
    benchmark:
        "results/benchmarks/probe/{task}/{network}.tsv"
    wildcard_constraints:
        task=one_of(plan.forecasts.recorded),
        network=MODEL_PATH["network"],
    conda:
        conda_env("networks")
    threads: 1
    resources:
        **resources(lambda wildcards: plan.forecasts.task(wildcards).network_cost("", wildcards.network, "test")),
    params:
        settings=plan.forecasts.prediction_settings,
    script:
        "../workflow/scripts/probe.py"


rule score:
    """Score a task's networks start by start, beside the baselines and under the ceiling."""
    input:
        runs=lambda wildcards: plan.forecasts.task(wildcards).score_inputs(),
        predictions=lambda wildcards: plan.forecasts.task(wildcards).test_files("predictions.parquet"),
        particles=lambda wildcards: plan.forecasts.task(wildcards).test_files("particles.parquet"),
        costs=lambda wildcards: plan.forecasts.task(wildcards).test_files("cost.parquet"),
    output:
        scores=report(
            f"{PRODUCTS}/tables/scores_{{task}}.csv",
            caption="../workflow/report/scores.rst",
            category="Tables",
            labels={"name": "scores_{task}"},
        ),
        costs=report(
            f"{PRODUCTS}/tables/costs_{{task}}.csv",
            caption="../workflow/report/costs.rst",
            category="Tables",
            labels={"name": "costs_{task}"},
        ),
    log:
        f"{PRODUCTS}/logs/score/{{task}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/score/{{task}}.tsv"
    wildcard_constraints:
        task=one_of(plan.forecasts.tasks),
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: plan.forecasts.task(wildcards).score_cost()),
    params:
        settings=lambda wildcards: plan.forecasts.task(wildcards).score_settings(),
    script:
        "../workflow/scripts/score.py"


rule export_dataset:
    """A task's starts, true outputs and splits, for training outside the workflow."""
    input:
        lambda wildcards: plan.forecasts.exported(wildcards).export_runs(),
    output:
        f"{PRODUCTS}/datasets/{{task}}.parquet",
    log:
        f"{PRODUCTS}/logs/export_dataset/{{task}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/export_dataset/{{task}}.tsv"
    wildcard_constraints:
        task=MODEL_PATH["task"],
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(plan.forecasts.export_cost),
    params:
        settings=lambda wildcards: plan.forecasts.exported(wildcards).export_settings(),
    script:
        "../workflow/scripts/export_dataset.py"
