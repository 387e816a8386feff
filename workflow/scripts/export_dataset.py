from flockcast.pipeline.job import running

with running(snakemake, "export_dataset"):
    from flockcast.pipeline.stages.export_dataset import export_dataset

    export_dataset(snakemake.input, snakemake.params.settings, snakemake.output[0])
