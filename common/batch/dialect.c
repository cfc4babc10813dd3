#include "dialect.h"

static const struct dialect local_dialect = { "local", "$BERTH_LOCAL_ID", "0", "uname -n",
                                              .attach = "cd {work} && bash {shell}" };

static const struct dialect *const dialects[] = { &slurm_dialect, &torque_dialect, &pbspro_dialect,
                                                  &local_dialect };

const struct dialect *dialect_of(const char *scheduler)
{
    for (size_t i = 0; i < COUNT(dialects); i++)
        if (text_equal(dialects[i]->scheduler, scheduler))
            return dialects[i];
    return NULL;
}
