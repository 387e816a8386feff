from flockcast.pipeline.job import running

with running(snakemake, "list_particles"):
    from flockcast.pipeline.stages.list_particles import list_particles

    list_particles(
        snakemake.input[0], snakemake.wildcards.colour, snakemake.params.angle, snakemake.output[0], snakemake.threads
    )
