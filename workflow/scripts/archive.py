from flockcast.pipeline.job import running

with running(snakemake, "archive"):
    from flockcast.pipeline.stages.archive import archive

    archive(
        snakemake.input.results,
        snakemake.input.runs,
        snakemake.input.own,
        [recording["path"] for recording in snakemake.params.tracks],
        snakemake.params.config,
        snakemake.output[0],
    )
