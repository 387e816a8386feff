from flockcast.pipeline.job import running

with running(snakemake, "claims"):
    from flockcast.papers.claims import claims

    claims(
        snakemake.input.tables,
        {name: paths for name, paths in snakemake.input.items() if name != "tables"},
        snakemake.output[0],
    )
