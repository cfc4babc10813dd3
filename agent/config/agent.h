/* An agent, and the folder that holds its state:
 *
 *     identity.json     its server and its bearer token
 *     agent.yaml        its profile
 *     discovered.json   what its scheduler offers
 *     gpus.json         the GPUs that its jobs have seen
 *     attempts/         the attempts that it has submitted and not yet finished reporting
 *     data/             where those attempts' data sets are
 *     journal/          its permits, to replay to a server that was restored from a backup
 *     signed/           how often each signed job has run
 *     prepared          exists once `berth prepare` may have installed a Python project
 *     agent.log         the output of `berth-agent start`
 *     lock.HOST         locked by the copy of the agent that runs on that host
 *     started.HOST      exists while the agent should be running on that host
 *     environment.json  the variables and the umask with which it is restarted
 *     programs          a link to the programs that `berth connect` last brought
 *     service/          the scheduler job that runs the agent, if there is one
 *
 * profile/load.h fills in the profile and the back end. */
#ifndef AGENT_CONFIG_AGENT_H
#define AGENT_CONFIG_AGENT_H

#include "berth/base/limits.h"
#include "berth/net/client.h"
#include "berth/wire/protocol.h"
#include "config/profile.h"

#define AGENT_ATTEMPTS "attempts"
#define AGENT_DATA_PATHS "data"
#define AGENT_IDENTITY "identity.json"
#define AGENT_PROFILE "agent.yaml"
#define AGENT_LOG "agent.log"
#define DISCOVERY_FILE "discovered.json"
#define LEARNED_GPUS_FILE "gpus.json"

struct identity {
    struct credentials server;
    const char *cluster, *owner;
};

/* A loaded agent is never changed, so all threads share it. When one of the profile's files
 * changes, loops/profile.c loads a new struct agent. */
struct agent {
    const char *dir;
    struct identity identity;
    struct profile profile;
    const char *profile_text;    /* the YAML that the profile was read from */
    const char *profile_version; /* agent_profile_version() at the time of loading */
    const struct scheduler *scheduler;
    struct agent_instance sender;
};

/* Sets agent->dir, which is ~/.berth-agent if DIR is NULL, and agent->sender. */
int agent_locate(struct arena *arena, const char *dir, struct agent *agent, struct error *err);

const char *agent_path(struct arena *arena, const struct agent *agent, const char *name);

/* Whether attempts/ has a record of that attempt. True also if the disk gives no answer. */
bool agent_has_attempt(struct arena *arena, const struct agent *agent, const char *attempt_id);

int agent_load_identity(struct arena *arena, struct agent *agent, struct error *err);
int agent_save_identity(struct arena *arena, const struct agent *agent, struct error *err);

/* A digest that changes with any of the files that the profile is made of. */
const char *agent_profile_version(struct arena *arena, const struct agent *agent);

/* The agent runs files from its own folder and from its work folder. These two functions make those
 * folders private, or fail if another account could still change their contents.
 * agent_load_profile() calls agent_claim_dir(). */
int agent_claim_dir(struct arena *arena, const struct agent *agent, struct error *err);
int agent_claim_work_dir(struct arena *arena, const struct agent *agent, struct error *err);

/* The same for the one folder PATH, which need not exist. */
int agent_claim_folder(struct arena *arena, const char *path, struct error *err);

/* The real paths of the folders whose files are never sent, though they may lie inside a folder
 * that is: those with keys, and the agent's own. An item is NULL for a folder that does not exist.
 */
struct texts agent_private_folders(struct arena *arena, const struct agent *agent);

/* The offset of a byte in the lock file. The working process locks that byte after its first poll
 * of the server, unless that poll ended the agent. `berth-agent start` waits for this lock. */
#define LOCK_FIRST_POLL_DONE 1

/* Opens this host's lock file, and returns its descriptor. A running agent locks byte 0. */
int agent_open_lock(struct arena *arena, const struct agent *agent, struct error *err);

#endif
