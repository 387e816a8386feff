from flockcast.pipeline.job import running

with running(snakemake, "train_gn"):
    from flockcast.pipeline.stages.train_gn import train_gn

    train_gn(
        snakemake.input, snakemake.params.settings, snakemake.output.model, snakemake.output.curve, snakemake.threads
    )
