from flockcast.pipeline.job import running

with running(snakemake, "plot"):
    from flockcast.pipeline.stages.plot import plot

    plot(
        snakemake.input[0],
        snakemake.params.drawing.function,
        snakemake.params.style,
        snakemake.output.png,
        snakemake.output.pdf,
    )
