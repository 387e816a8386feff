from flockcast.pipeline.job import running

with running(snakemake, "probe"):
    from flockcast.pipeline.stages.probe import probe

    probe(
        snakemake.input.model,
        snakemake.input.training,
        snakemake.params.settings,
        snakemake.output[0],
        snakemake.threads,
    )
