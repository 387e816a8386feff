# The file to deposit, and its check.


rule archive:
    """One file to deposit with a paper: code, config, pins, tables, figures, models and a manifest."""
    input:
        unpack(lambda wildcards: deposit.deposit(plan, select_archived())),
    output:
        f"{PRODUCTS}/archive.tar.gz",
    log:
        f"{PRODUCTS}/logs/archive/archive.log",
    benchmark:
        f"{PRODUCTS}/benchmarks/archive/archive.tsv"
    localrule: True
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.tables(3e5)),
    params:
        config=lambda wildcards: deposit.resolved_config(plan, select_archived()),
        tracks=lambda wildcards: [recording.file for recording in plan.recordings.values()],
    script:
        "../workflow/scripts/archive.py"


rule verify:
    """Recompute the archive's deterministic results, and report any that differ from its manifest."""
    input:
        deposit.manifest_source(plan),
    log:
        f"{PRODUCTS}/logs/verify/verify.log",
    conda:
        conda_env("analysis")
    threads: 8
    resources:
        mem_mb=2000,
        runtime=720,
    params:
        sample=settings.verify_sample,
    script:
        "../workflow/scripts/verify.py"
