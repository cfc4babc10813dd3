/* A job's secrets on the cluster: the file that gives them to it, and the mask that keeps them out
 * of what leaves. */
#ifndef AGENT_ATTEMPT_SECRETS_H
#define AGENT_ATTEMPT_SECRETS_H

#include "berth/model/spec.h"
#include "berth/os/secret_mask.h"

#define SECRETS_FILE "secrets.sh"

/* Writes both into the folder of a SEAT whose `work` is ready. VALUES are NAME=VALUE. The mask also
 * has the credentials that stand in the SPEC and in its credential files, and the secrets of the
 * job whose folder this one runs in, and those of the EARLIER jobs whose files it takes. */
int secrets_stage(struct arena *arena, const char *seat, const struct spec *spec,
                  struct texts values, const struct secret_mask *earlier, struct error *err);

/* Erases the first, in all the seats of an attempt's FOLDER. */
void secrets_erase(struct arena *arena, const char *folder);

#endif
