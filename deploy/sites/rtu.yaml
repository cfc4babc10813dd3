# Rudens (Riga Technical University), from its published guides;
# not tried at the site.
#  - One group's guide allows exactly 12 cores with each K40, and 8 with each
#    V100.
#  - The K40s are not in the latest list of nodes; an offer without nodes is
#    never used.
#  - The queue `long` takes jobs of up to two weeks: copy an offer to use it.
#  - The rates are the university's internal ones; a customer's agreement may
#    have others. That `mam-balance` counts in euros too is an assumption.
scheduler: torque
rates:
  - {unit: EUR, gpu_hour: 0.07, cpu_hour: 0.008}
balance: {command: mam-balance, unit: EUR}
offers:
  k40:
    partition: batch
    gpu: k40
    gres: feature=k40
    gpu_mem: 12G
    min_cpus_per_gpu: 12
    max_cpus_per_gpu: 12
    max_time: 96h
    default_time: 1h
    account: {account}
  v100:
    partition: batch
    gpu: v100
    gres: feature=v100
    gpu_mem: 16G
    min_cpus_per_gpu: 8
    max_cpus_per_gpu: 8
    max_time: 96h
    default_time: 1h
    account: {account}
  a100:
    partition: batch
    gpu: a100
    gres: feature=a100
    gpu_mem: 40G
    max_time: 96h
    default_time: 1h
    account: {account}
  l40s:
    partition: batch
    gpu: l40s
    gres: feature=l40s
    gpu_mem: 48G
    max_time: 96h
    default_time: 1h
    account: {account}
  cpu:
    partition: batch
    max_time: 96h
    default_time: 1h
    account: {account}
