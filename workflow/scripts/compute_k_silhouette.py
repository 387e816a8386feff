from flockcast.pipeline.job import running

with running(snakemake, "compute_k_silhouette"):
    from flockcast.pipeline.stages.compute_k_silhouette import compute_k_silhouette

    compute_k_silhouette(
        snakemake.input[0],
        snakemake.wildcards.features,
        snakemake.output.table,
        snakemake.output.curves,
        snakemake.threads,
    )
