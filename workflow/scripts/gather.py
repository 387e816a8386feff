from flockcast.pipeline.job import running

with running(snakemake, "gather"):
    from flockcast.pipeline.stages.gather import gather

    gather(snakemake.input, snakemake.params.gathering, snakemake.output[0])
