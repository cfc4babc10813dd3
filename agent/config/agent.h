/* An agent, as its folder describes it:
 *
 *     identity.json   its server and token
 *     agent.yaml      its profile
 *     discovered.json, gpus.json  what its scheduler offers, and the GPUs that its jobs have seen
 *     attempts/       what it has submitted and not yet finished reporting
 *     journal/        what it could tell a server that was restored from a backup
 *     signed/         how often each signed job has run
 *     agent.log       the output of `berth-agent start`
 *     lock.HOST       held by the copy that runs on that host
 *     started.HOST    it should be running on that host
 *     environment.json  what it is revived with
 *     service/        the job that runs it, if one does
 */
#ifndef AGENT_CONFIG_AGENT_H
#define AGENT_CONFIG_AGENT_H

#include "berth/base/limits.h"
#include "berth/net/client.h"
#include "berth/wire/protocol.h"
#include "config/profile.h"

#define AGENT_ATTEMPTS "attempts"
#define AGENT_PROFILE "agent.yaml"
#define AGENT_LOG "agent.log"
#define DISCOVERY_FILE "discovered.json"
#define LEARNED_GPUS_FILE "gpus.json"

struct identity {
    struct credentials server;
    const char *cluster, *owner;
};

/* Nothing changes it once it is loaded, so all threads share it. A change of its files makes a
 * new one; see loops/profile.c. */
struct agent {
    const char *dir;
    struct identity identity;
    struct profile profile;
    const char *profile_version; /* as it was loaded */
    const struct scheduler *scheduler;
    struct agent_instance sender;
};

/* Sets the folder, which is ~/.berth-agent if DIR is NULL, and the sender. */
int agent_locate(struct arena *arena, const char *dir, struct agent *agent, struct error *err);

const char *agent_path(struct arena *arena, const struct agent *agent, const char *name);

/* Whether attempts/ has a record of that token. */
bool agent_has_attempt(struct arena *arena, const struct agent *agent, const char *attempt_id);

int agent_load_identity(struct arena *arena, struct agent *agent, struct error *err);
int agent_save_identity(struct arena *arena, const struct agent *agent, struct error *err);

/* A digest that changes with any of the files that the profile is made of. */
const char *agent_profile_version(struct arena *arena, const struct agent *agent);

/* The agent runs what is in its own folder and in its work folder. These make them private, or fail
 * if another account could still change that. Loading the profile calls the first. */
int agent_claim_dir(struct arena *arena, const struct agent *agent, struct error *err);
int agent_claim_work_dir(struct arena *arena, const struct agent *agent, struct error *err);

/* The working process locks this byte once its first poll is over, unless that ends the agent. */
#define LOCK_SETTLED 1

/* Opens the file whose first byte the running copy locks, and returns its descriptor. */
int agent_open_lock(struct arena *arena, const struct agent *agent, struct error *err);

#endif
