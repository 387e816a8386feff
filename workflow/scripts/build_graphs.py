from flockcast.pipeline.job import running

with running(snakemake, "build_graphs"):
    from flockcast.pipeline.stages.build_graphs import build_graphs

    build_graphs(snakemake.input[0], snakemake.output[0])
