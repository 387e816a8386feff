from flockcast.pipeline.job import running

with running(snakemake, "compute_contacts"):
    from flockcast.pipeline.stages.compute_contacts import compute_contacts

    compute_contacts(snakemake.input[0], snakemake.params.options, snakemake.output[0])
