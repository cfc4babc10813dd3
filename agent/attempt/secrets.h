/* A job's secrets on the cluster: secrets.sh, which exports them to the job, and the mask that
 * keeps them out of logs and returned files. */
#ifndef AGENT_ATTEMPT_SECRETS_H
#define AGENT_ATTEMPT_SECRETS_H

#include "berth/model/spec.h"
#include "berth/os/secret_mask.h"

#define SECRETS_FILE "secrets.sh"

/* Writes secrets.sh and the mask into a SEAT whose `work` is ready. VALUES are NAME=VALUE. The mask
 * also covers the credentials in the SPEC and in its credential files, the secrets of the job whose
 * folder this job runs in, and those of the EARLIER jobs whose files it takes. */
int secrets_stage(struct arena *arena, const char *seat, const struct spec *spec,
                  struct texts values, const struct secret_mask *earlier, struct error *err);

/* Erases secrets.sh in all the seats of an attempt's FOLDER. */
void secrets_erase(struct arena *arena, const char *folder);

#endif
