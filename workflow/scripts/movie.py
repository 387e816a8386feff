from flockcast.pipeline.job import running

with running(snakemake, "movie"):
    from flockcast.pipeline.stages.movie import movie

    movie(snakemake.input.particles, snakemake.input.va, snakemake.params.style, snakemake.output[0])
