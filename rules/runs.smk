# A block of runs and what is measured on it. {block} is the key, such as N~300/L~7/eta~0.1/beta~1/seed~0-49/steps~1000.


rule simulate:
    """The mean heading at every step, and the states and samples in the key. It goes on from any checkpoint."""
    input:
        ancient(simulations.waits_for),
    output:
        update("results/runs/{block}/run.h5"),  # an old block stays until the new one is whole
    log:
        "results/logs/simulate/{block}.log",
    benchmark:
        "results/benchmarks/simulate/{block}.tsv"
    group:
        simulations.group
    conda:
        conda_env("analysis")
    threads: simulations.threads
    resources:
        **resources(simulations.cost),
    params:
        block=block,
        sampled=simulations.sampled,
    script:
        "../workflow/scripts/simulate.py"


rule simulate_leg:
    """On a cluster, as much of a long block as fits into `max_runtime`."""
    input:
        ancient(simulations.waits_for),
    output:
        temp(leg_file("{block}", "{done}", "{leg}")),
    log:
        "results/logs/simulate_leg/{block}/from~{done}/{leg}.log",
    benchmark:
        "results/benchmarks/simulate_leg/{block}/from~{done}/{leg}.tsv"
    wildcard_constraints:
        done=r"\d+",
        leg=r"\d+",
    conda:
        conda_env("analysis")
    threads: simulations.threads
    resources:
        **resources(simulations.cost),
    params:
        block=block,
        sampled=simulations.sampled,
        seconds=simulations.seconds_a_leg,
    script:
        "../workflow/scripts/simulate_leg.py"


rule compute_va:
    """v_a(t), and each run's steady state and convergence time."""
    input:
        "results/runs/{block}/run.h5",
    output:
        series="results/runs/{block}/va.parquet",
        summary="results/runs/{block}/order.parquet",
    log:
        "results/logs/compute_va/{block}.log",
    benchmark:
        "results/benchmarks/compute_va/{block}.tsv"
    group:
        group_if_short("runs", lambda wildcards: costs.compute_va(block(wildcards)))
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.compute_va(block(wildcards))),
    script:
        "../workflow/scripts/compute_va.py"


rule compute_k_silhouette:
    """k at each saved time, by k-means and the mean silhouette."""
    input:
        countable_states,
    output:
        table="results/runs/{block}/k-{features}.parquet",
        curves="results/runs/{block}/k-{features}.h5",
    log:
        "results/logs/compute_k_silhouette/{block}/{features}.log",
    benchmark:
        "results/benchmarks/compute_k_silhouette/{block}/{features}.tsv"
    wildcard_constraints:
        features="paper|standardized",
    group:
        group_if_short("runs", lambda wildcards: costs.compute_k(block(wildcards)))
    conda:
        conda_env("analysis")
    threads: lambda wildcards: costs.compute_k(block(wildcards)).threads
    resources:
        **resources(lambda wildcards: costs.compute_k(block(wildcards))),
    script:
        "../workflow/scripts/compute_k_silhouette.py"


rule compute_measure:
    """Any measure of the catalogue, or of your own, on each run."""
    input:
        plan.measures.states,
    output:
        "results/runs/{block}/measure-{measure}.parquet",
    log:
        "results/logs/compute_measure/{block}/{measure}.log",
    benchmark:
        "results/benchmarks/compute_measure/{block}/{measure}.tsv"
    wildcard_constraints:
        measure="[a-z][a-z0-9_]*",
    group:
        group_if_short("runs", plan.measures.cost)
    conda:
        conda_env("analysis")
    threads: lambda wildcards: plan.measures.cost(wildcards).threads
    resources:
        **resources(plan.measures.cost),
    params:
        measure=plan.measures.configured,
    script:
        "../workflow/scripts/compute_measure.py"


rule compute_contacts:
    """The sizes of the contact clusters at each saved time."""
    input:
        saved_states,
    output:
        "results/runs/{block}/contacts.parquet",
    log:
        "results/logs/compute_contacts/{block}.log",
    benchmark:
        "results/benchmarks/compute_contacts/{block}.tsv"
    group:
        group_if_short("runs", lambda wildcards: costs.visit_neighbours(block(wildcards)))
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.visit_neighbours(block(wildcards))),
    params:
        options=settings.configured("contacts").options,
    script:
        "../workflow/scripts/compute_contacts.py"


rule build_graphs:
    """The periodic radius graph of each initial state."""
    input:
        initial_states,
    output:
        "results/runs/{block}/graphs.h5",
    log:
        "results/logs/build_graphs/{block}.log",
    benchmark:
        "results/benchmarks/build_graphs/{block}.tsv"
    group:
        group_if_short("runs", lambda wildcards: costs.visit_neighbours(block(wildcards)))
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.visit_neighbours(block(wildcards))),
    script:
        "../workflow/scripts/build_graphs.py"


rule list_particles:
    """A row for each particle and saved time, with its cluster."""
    input:
        coloured_states,
    output:
        "results/runs/{block}/particles-{colour}.parquet",
    log:
        "results/logs/list_particles/{block}/{colour}.log",
    benchmark:
        "results/benchmarks/list_particles/{block}/{colour}.tsv"
    wildcard_constraints:
        colour=one_of(COLOURINGS),
    group:
        group_if_short("runs", lambda wildcards: costs.list_particles(block(wildcards), COLOURINGS[wildcards.colour]))
    conda:
        conda_env("analysis")
    threads: 1
    resources:
        **resources(lambda wildcards: costs.list_particles(block(wildcards), COLOURINGS[wildcards.colour])),
    params:
        angle=lambda wildcards: settings.contact_angle if COLOURINGS[wildcards.colour].by_contact else None,
    script:
        "../workflow/scripts/list_particles.py"
