#include "berth/os/host.h"

#include <stdlib.h>
#include <sys/utsname.h>

const char *this_host(struct arena *arena)
{
    struct utsname machine;

    uname(&machine);
    return text_copy(arena, machine.nodename);
}

bool is_within_job(void)
{
    return getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("BERTH_JOB_ID");
}
