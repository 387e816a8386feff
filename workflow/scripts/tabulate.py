from flockcast.pipeline.job import running

with running(snakemake, "tabulate"):
    from flockcast.pipeline.stages.tabulate import tabulate

    tabulate(snakemake.input, snakemake.params.numbers.function, snakemake.output[0])
