# Gowonda (Griffith University), from its published guides;
# not tried at the site.
#  - Its GPU node has a PBS server of its own, and takes only members of one
#    group.
#  - No limit on time is published; the guide's example asks for 300 hours.
#  - For network, a script must `source /usr/local/bin/s3proxy.sh`.
scheduler: pbspro
offers:
  v100:
    partition: dljun@n060
    gpu: v100
    gpu_mem: 32G
    default_time: 1h
    account: deeplearning
    options: [-W group_list=deeplearning]
  cpu:
    partition: workq
    default_time: 1h
