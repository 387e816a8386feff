from flockcast.pipeline.job import running

with running(snakemake, "simulate_leg"):
    from flockcast.pipeline.stages.simulate import simulate_leg

    params = snakemake.params
    simulate_leg(params.block, snakemake.threads, params.sampled, params.seconds, snakemake.output[0])
