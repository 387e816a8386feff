from flockcast.pipeline.job import running

with running(snakemake, "compute_measure"):
    from flockcast.pipeline.stages.compute_measure import compute_measure

    compute_measure(snakemake.input[0], snakemake.params.measure, snakemake.output[0], snakemake.threads)
