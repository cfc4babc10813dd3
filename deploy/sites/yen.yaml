# The Yen servers (Stanford GSB), from their published guides;
# not tried at the site.
# The agent finds the feature that names each model, such as GPU_MODEL:A30.
scheduler: slurm
offers:
  a30:
    partition: gpu
    gpu: a30
    gpu_mem: 24G
    max_gpus: 4
    max_time: 1d
    default_time: 2h
  a40:
    partition: gpu
    gpu: a40
    gpu_mem: 48G
    max_gpus: 4
    max_time: 1d
    default_time: 2h
  h200:
    partition: gpu
    gpu: h200
    gpu_mem: 141G
    max_gpus: 4
    max_time: 1d
    default_time: 2h
  normal:
    partition: normal
    max_time: 2d
    default_time: 2h
  long:
    partition: long
    max_time: 7d
    default_time: 2h
