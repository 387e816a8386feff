# Movies and exports of a run, and pictures of recorded tracks.


rule list_individuals:
    """A row for each recorded individual in a snapshot or a movie, with its cluster; and v_a in every frame."""
    input:
        lambda wildcards: plan.pictures.shots[wildcards.shot].source.list_inputs(has_producer),
    output:
        particles=f"{PRODUCTS}/frames/{{shot}}/particles.parquet",
        va=f"{PRODUCTS}/frames/{{shot}}/va.parquet",
    log:
        f"{PRODUCTS}/logs/list_individuals/{{shot}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/list_individuals/{{shot}}.tsv"
    wildcard_constraints:
        shot=one_of(plan.pictures.shots),
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: plan.pictures.shots[wildcards.shot].source.cost),
    params:
        tracks=lambda wildcards: plan.pictures.shots[wildcards.shot].source.name,
        recording=lambda wildcards: plan.pictures.shots[wildcards.shot].source.file,
        reading=lambda wildcards: plan.pictures.shots[wildcards.shot].reading,
        view=lambda wildcards: plan.pictures.shots[wildcards.shot].view,
    script:
        "../workflow/scripts/list_individuals.py"


rule movie:
    """A run or recorded tracks as a GIF or an MP4, with v_a(t) beside it."""
    input:
        unpack(plan.pictures.movie_tables),
    output:
        f"{PRODUCTS}/movies/{{name}}.{{ending}}",
    log:
        f"{PRODUCTS}/logs/movie/{{name}}.{{ending}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/movie/{{name}}.{{ending}}.tsv"
    wildcard_constraints:
        name=one_of(settings.movies),
        ending="gif|mp4",
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(plan.pictures.movie_cost),
    params:
        style=plan.look,
    script:
        "../workflow/scripts/movie.py"


rule export_gsd:
    """A run as a GSD trajectory."""
    input:
        plan.pictures.movie_run,
    output:
        f"{PRODUCTS}/movies/{{name}}.gsd",
    log:
        f"{PRODUCTS}/logs/export_gsd/{{name}}.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/export_gsd/{{name}}.tsv"
    wildcard_constraints:
        name=one_of(plan.pictures.simulated),
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.visit_neighbours(plan.pictures.movie_block(wildcards))),
    script:
        "../workflow/scripts/export_gsd.py"
