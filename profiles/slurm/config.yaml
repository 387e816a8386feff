# snakemake --profile profiles/slurm figures

# Set your account and partition here, if your cluster has no default for them.
default-resources:
  mem_mb: 1000
  # slurm_account: my-account
  # slurm_partition: my-partition

# A network with `device: cuda` in the config asks for a GPU. If those have a partition of their own:
# set-resources:
#   train_gn: { slurm_partition: my-gpu-partition }

executor: slurm
jobs: 200 # in the queue at once
cores: 8 # of one job at most
local-cores: 2 # tables and plots are made on the submitting host
retries: 2 # memory and runtime double at each retry
latency-wait: 60

# Most jobs take seconds, so a block's jobs go to the queue together, four blocks at a time.
# Each rule puts its short jobs into these groups, and submits long ones alone.
group-components:
  runs: 4
  predictions: 4
