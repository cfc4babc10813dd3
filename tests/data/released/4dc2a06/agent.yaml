# This agent's profile. After a change, run `berth-agent check`, then stop and
# start the agent; its jobs are not disturbed.

scheduler: local
work_dir: /tmp/berth-zal5m14h/agent-ada-desk/work # jobs run here; compute nodes must see it
keep: 30d                            # then an ended job's folder is deleted; or unlimited
serves: [ada]                        # a lab account lists more names, or all
poll: 1s                             # how often the scheduler is asked
max_queued: 50                       # more jobs than this wait at the server

# An offer is one kind of thing that Berth may ask the scheduler for. Remove any
# that the lab should not use, and add your own.
#   partition     or queue, where it submits
#   gpu           the model, as people write it in --gpu; none for CPUs only
#   gres          the scheduler's own word for that model
#   gpu_mem       of each GPU; if the site does not say, the model's smallest
#   cpus_per_gpu  for a job that names no CPUs; also min_ and max_cpus_per_gpu
#   mem_per_cpu   where memory cannot be asked for, and comes with CPUs
#   max_time      the longest job; default_time is for one that names none
#   qos           {NAME: TIME, ...}; a job gets the first that its time fits
#   max_gpus      that one user may hold at once
#   account       that the site charges; accounts lists others that a job may name
#   prepare       also, or only: it has network, for `berth prepare`;
#                 login: that runs on this login node instead
#   options       anything else, such as [--constraint=nvlink]
offers:
  cpu:
    prepare: also

# envs:                              # --env torch runs these lines first
#   torch: |
#     module load pytorch
# data:                              # --data imagenet sets $BERTH_DATA_IMAGENET
#   imagenet: /datasets/imagenet
# aliases:                           # for scripts that were written for another site
#   modules: {anaconda3: miniforge/24.9}
#   conda: {torch: torch-2.3}
#   paths: {/gpfswork/lab: /scratch/lab}
