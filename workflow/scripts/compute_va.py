from flockcast.pipeline.job import running

with running(snakemake, "compute_va"):
    from flockcast.pipeline.stages.compute_va import compute_va

    compute_va(snakemake.input[0], snakemake.output.series, snakemake.output.summary)
