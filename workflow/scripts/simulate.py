from flockcast.pipeline.job import running

with running(snakemake, "simulate") as notes:
    from flockcast.pipeline.stages.simulate import simulate

    notes.probe = simulate(snakemake.params.block, snakemake.threads, snakemake.params.sampled)
