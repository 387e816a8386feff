from flockcast.pipeline.job import running

with running(snakemake, "measure"):
    from flockcast.pipeline.stages.measure import measure

    measure(
        snakemake.params.recording["path"],
        snakemake.params.reading,
        snakemake.params.measures,
        snakemake.output[0],
        snakemake.threads,
    )
