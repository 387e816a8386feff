from flockcast.pipeline.job import running

with running(snakemake, "verify"):
    from flockcast.pipeline.stages.verify import verify

    verify(snakemake.input[0], snakemake.params.sample, snakemake.threads)
