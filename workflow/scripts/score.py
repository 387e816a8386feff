from flockcast.pipeline.job import running

with running(snakemake, "score"):
    from flockcast.pipeline.stages.score import score

    score(
        snakemake.input.runs,
        snakemake.input.predictions,
        snakemake.input.particles,
        snakemake.input.costs,
        snakemake.params.settings,
        snakemake.output.scores,
        snakemake.output.costs,
    )
