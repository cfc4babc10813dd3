# Blue Crab (MARCC, Johns Hopkins), from its published guides;
# not tried at the site, which has since replaced this machine.
# A job with more than 6 cores for each K80 is accepted there, and then waits
# for ever.
# Memory is billed as cores, at about 5 GB each, and GPUs cost nothing more.
scheduler: slurm
rates:
  - {unit: core-hours, cpu_hour: 1, gb_hour: 0.2, combine: max, rounding: up}
  - {partition: parallel, unit: core-hours, cpu_hour: 1, whole_nodes: always}
balance: sbalance
offers:
  k80:
    partition: gpuk80
    gpu: k80
    gpu_mem: 12G
    cpus_per_gpu: 6
    max_cpus_per_gpu: 6
    max_time: 18h
    default_time: 1h
  p100:
    partition: gpup100
    gpu: p100
    cpus_per_gpu: 6
    max_gpus: 2
    max_time: 12h
    default_time: 1h
  shared:
    partition: shared
    max_time: 72h
    default_time: 1h
