/* The agents of this Unix account, wherever their folders are. `berth` finds them here, to revive
 * them and to examine them. An entry only points: the agent's folder says how things stand. */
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

/* "agent-1f0c9a2e", for the agent in DIR. */
const char *registry_name(struct arena *arena, const char *dir);

int registry_add(struct arena *arena, const struct registry_entry *agent, struct error *err);

/* Leaves out entries that cannot be read, or that are another account's, as under sudo. */
struct registry registry_read(struct arena *arena);

/* Two files in an agent's folder, of which each host has its own. The running copy locks the first
 * byte of the one. The other is there from `start` until `stop`. */
#define REGISTRY_LOCK "lock."
#define REGISTRY_STARTED "started."

const char *registry_file(struct arena *arena, const char *dir, const char *prefix);

/* Whether it was started on this host, has not been stopped, and does not run. */
bool registry_has_died(struct arena *arena, const char *dir);

/* The hosts where it was started and not stopped. */
struct texts registry_hosts(struct arena *arena, const char *dir);

#endif
