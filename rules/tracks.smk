# The measures of recorded tracks.


rule measure:
    """The measures of recorded tracks, with a row for each frame; or one of their curves."""
    input:
        lambda wildcards: plan.track_tables[wildcards.name].recording.list_inputs(has_producer),
    output:
        report(
            f"{PRODUCTS}/tables/{{name}}.csv",
            caption="../workflow/report/tracks.rst",
            category="Tables",
            labels={"name": "{name}"},
        ),
    log:
        f"{PRODUCTS}/logs/measure/{{name}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/measure/{{name}}.tsv"
    wildcard_constraints:
        name=one_of(plan.track_tables),
    conda:
        conda_env("analysis")
    threads: 2
    resources:
        **resources(lambda wildcards: plan.track_tables[wildcards.name].recording.cost),
    params:
        recording=lambda wildcards: plan.track_tables[wildcards.name].recording.file,
        reading=lambda wildcards: plan.track_tables[wildcards.name].recording.reading,
        measures=lambda wildcards: plan.track_tables[wildcards.name].measures,
    script:
        "../workflow/scripts/measure.py"


rule summarize:
    """The means of each recording, with errors that allow for autocorrelation."""
    input:
        f"{PRODUCTS}/tables/{{name}}.csv",
    output:
        report(
            f"{PRODUCTS}/tables/{{name}}_summary.csv",
            caption="../workflow/report/summary.rst",
            category="Tables",
            labels={"name": "{name}_summary"},
        ),
    log:
        f"{PRODUCTS}/logs/summarize/{{name}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/summarize/{{name}}.tsv"
    wildcard_constraints:
        name=one_of(settings.tracks),
    localrule: True
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.tables(3e5)),
    script:
        "../workflow/scripts/summarize.py"
