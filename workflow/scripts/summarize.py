from flockcast.pipeline.job import running

with running(snakemake, "summarize"):
    from flockcast.pipeline.stages.summarize import summarize

    summarize(snakemake.input[0], snakemake.output[0])
