from flockcast.pipeline.job import running

with running(snakemake, "export_gsd"):
    from flockcast.pipeline.stages.export_gsd import export_gsd

    export_gsd(snakemake.input[0], snakemake.output[0])
