from flockcast.pipeline.job import running

with running(snakemake, "predict"):
    from flockcast.pipeline.stages.predict import predict

    predict(
        snakemake.input.model,
        snakemake.input.runs,
        snakemake.params.settings,
        snakemake.output.predictions,
        snakemake.output.particles,
        snakemake.output.cost,
        snakemake.threads,
    )
