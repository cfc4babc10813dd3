/* The registry lists the agents of this Unix account, wherever their folders are. `berth` uses it
 * to restart and to examine them. An entry has only the paths of the agent's folder and program;
 * the agent's state is in its folder. */
#ifndef BERTH_OS_REGISTRY_H
#define BERTH_OS_REGISTRY_H

#include "berth/base/record.h"
#include "berth/os/host.h"

struct registry_entry {
    const char *dir, *program;
};

struct registry {
    LIST_OF(struct registry_entry);
};

/* A stable name for the agent in DIR, such as "agent-1f0c9a2e". */
const char *registry_name(struct arena *arena, const char *dir);

/* The file that has, or would have, the entry of the agent in DIR. */
int registry_entry_path(struct arena *arena, const char *dir, const char **path, struct error *err);

/* Adds the agent's entry, or replaces the entry for the same folder. */
int registry_add(struct arena *arena, const struct registry_entry *agent, struct error *err);

/* Leaves out entries that cannot be read, or that are another account's, as under sudo. */
struct registry registry_read(struct arena *arena);

#define USUAL_AGENT_FOLDER "~/.berth-agent"

/* The usual folder and those like ~/.berth-agent-CLUSTER, if they exist; the registry may lack
 * them. There are several where clusters share a home folder. */
struct texts registry_home_folders(struct arena *arena);

/* Those, and the folders in the registry. */
struct texts registry_all_folders(struct arena *arena);

/* The prefixes of two files in an agent's folder. The host's name follows, so each host has its own
 * pair. A running agent locks the first byte of its lock file. The started file exists from
 * `berth-agent start` until `berth-agent stop`. */
#define REGISTRY_LOCK "lock."
#define REGISTRY_STARTED "started."

const char *registry_file(struct arena *arena, const char *dir, const char *prefix);

/* Whether the agent in DIR has ever run on this host; and on another host. */
bool registry_has_run_here(struct arena *arena, const char *dir);
bool registry_has_run_elsewhere(struct arena *arena, const char *dir);

/* Whether the agent in DIR was started on this host, has not been stopped, and does not run. */
bool registry_has_died(struct arena *arena, const char *dir);

/* The hosts where the agent in DIR was started and not stopped. */
struct texts registry_hosts(struct arena *arena, const char *dir);

#endif
