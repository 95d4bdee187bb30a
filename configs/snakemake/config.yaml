# A profile for Snakemake 7:  snakemake --profile configs/snakemake
# docs/workflows.md explains it.
cluster: grove-submit
cluster-status: grove-status
cluster-cancel: grove-cancel

# How many jobs may be submitted and unfinished. Grove queues those that it has no slot for.
jobs: 100
# How many seconds an output may take to appear on a network file system.
latency-wait: 30

default-resources:
  # Snakemake guesses 1000 for a rule that says nothing, and Grove would fail a task that uses more.
  - mem_mb=0
