# Jean Zay (IDRIS), from its published guides; not tried at the site.
#  - Memory cannot be asked for, and comes with cores.
#  - Each kind of hour has its own account, named after the project ($IDRPROJ).
#  - Of the nodes, only prepost has network, and ssh may not forward ports.
#  - Start the agent from a login shell, which sets the proxy. Scripts may call
#    squeue once or twice a minute, and $HOME is small: keep poll at a minute,
#    and work_dir in $SCRATCH.
#  - There is no cron: see `berth-agent autostart job`. Login nodes kill at 30
#    minutes of CPU time.
#  - A job pays for the GPUs that its share of the cores would come with, and
#    for whole nodes if it has several. Whether a fraction of a GPU is rounded
#    up is not published.
#  - The layout of `idracct` is not public. To have it read, add `balance` with
#    a `pattern`.
scheduler: slurm
poll: 60s
cpu_limit: 30m
forward: no
rates:
  - {gpu: v100, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/10, combine: max,
     whole_nodes: several, node_cpus: 40}
  - {partition: gpu_p2, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/3,
     combine: max, whole_nodes: several, node_cpus: 24}
  - {partition: gpu_p2s, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/3,
     combine: max, whole_nodes: several, node_cpus: 24}
  - {partition: gpu_p2l, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/3,
     combine: max, whole_nodes: several, node_cpus: 24}
  - {gpu: a100, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/8, combine: max,
     whole_nodes: several, node_cpus: 64}
  - {gpu: h100, unit: gpu-hours, gpu_hour: 1, cpu_hour: 1/24, combine: max,
     whole_nodes: several, node_cpus: 96}
  - {partition: cpu_p1, unit: core-hours, cpu_hour: 1,
     whole_nodes: several, node_cpus: 40}
offers:
  v100-16g:
    partition: gpu_p13
    gpu: v100
    gpu_mem: 16G
    cpus_per_gpu: 10
    mem_per_cpu: 3900M
    default_time: 10m
    qos: {qos_gpu-t3: 20h, qos_gpu-t4: 100h, qos_gpu-dev: 2h}
    account: {account}@v100
    options: [--constraint=v100-16g, --hint=nomultithread]
  v100-32g:
    partition: gpu_p13
    gpu: v100
    gpu_mem: 32G
    cpus_per_gpu: 10
    mem_per_cpu: 3900M
    default_time: 10m
    qos: {qos_gpu-t3: 20h, qos_gpu-t4: 100h, qos_gpu-dev: 2h}
    account: {account}@v100
    options: [--constraint=v100-32g, --hint=nomultithread]
  v100-eight:
    partition: gpu_p2
    gpu: v100
    gpu_mem: 32G
    cpus_per_gpu: 3
    mem_per_cpu: 15G
    default_time: 10m
    qos: {qos_gpu-t3: 20h, qos_gpu-t4: 100h, qos_gpu-dev: 2h}
    account: {account}@v100
    options: [--hint=nomultithread]
  a100:                    # scripts must load arch/a100 before other modules
    partition: gpu_p5
    gpu: a100
    gpu_mem: 80G
    cpus_per_gpu: 8
    mem_per_cpu: 7300M
    default_time: 10m
    qos: {qos_gpu_a100-t3: 20h, qos_gpu_a100-dev: 2h}
    account: {account}@a100
    options: [--constraint=a100, --hint=nomultithread]
  h100:                    # scripts must load arch/h100 before other modules
    partition: gpu_p6
    gpu: h100
    gpu_mem: 80G
    cpus_per_gpu: 24
    mem_per_cpu: 4870M
    default_time: 10m
    qos: {qos_gpu_h100-t3: 20h, qos_gpu_h100-t4: 100h, qos_gpu_h100-dev: 2h}
    account: {account}@h100
    options: [--constraint=h100, --hint=nomultithread]
  cpu:
    partition: cpu_p1
    mem_per_cpu: 3900M
    default_time: 10m
    qos: {qos_cpu-t3: 20h, qos_cpu-t4: 100h, qos_cpu-dev: 2h}
    account: {account}@cpu
    options: [--hint=nomultithread]
  prepost:
    partition: prepost
    prepare: only
    mem_per_cpu: 3900M
    default_time: 2h
    max_time: 20h
    account: {account}@v100
