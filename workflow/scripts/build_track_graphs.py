from flockcast.pipeline.job import running

with running(snakemake, "build_track_graphs"):
    from flockcast.pipeline.stages.build_track_graphs import build_track_graphs

    build_track_graphs(snakemake.params.settings, snakemake.output[0], snakemake.threads)
