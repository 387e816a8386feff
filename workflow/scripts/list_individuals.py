from flockcast.pipeline.job import running

with running(snakemake, "list_individuals"):
    from flockcast.pipeline.stages.list_individuals import list_individuals

    list_individuals(
        snakemake.params.tracks,
        snakemake.params.recording["path"],
        snakemake.params.reading,
        snakemake.params.view,
        snakemake.output.particles,
        snakemake.output.va,
        snakemake.threads,
    )
