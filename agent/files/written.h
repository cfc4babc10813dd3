/* Finds what a job has written in its own copy of a folder. Beside work/, its seat has:
 *
 *     built     the manifest of the folder as the job got it
 *     listed    the job's outputs, if a later job or run needed them while `built` was there
 *     outputs   replaces those two, once the job has ended and its unchanged files are removed
 *
 * A folder that an older release staged has none of these. What is newer than its wrapper.sh then
 * counts as written, and nothing is removed. */
#ifndef AGENT_FILES_WRITTEN_H
#define AGENT_FILES_WRITTEN_H

#include "berth/files/content.h"
#include "config/agent.h"

struct written {
    const char *root;
    struct manifest all;   /* everything that is in the folder */
    struct manifest files; /* the new or changed files, and the deletions */
    struct manifest unchanged;
    int64_t inherited_bytes; /* unchanged bytes from earlier jobs; NONE once they are removed */
    bool purged;             /* the site has removed some of the folder */
};

/* Gives the real path of the folder that a seat's job ran in, and whether that folder is a copy
 * that Berth made. */
int seat_root(struct arena *arena, const struct agent *agent, const char *seat, const char **root,
              bool *is_copy, struct error *err);

/* Records ROOT as the job gets it. PLANNED is what merge.h gave. */
int written_begin(struct arena *arena, const char *root, struct manifest planned,
                  struct error *err);

/* Lists ROOT, and sorts its files into written and unchanged. A file is read only if its metadata
 * leave that in doubt. */
int written_find(struct arena *arena, const char *root, struct written *written, struct error *err);

/* For a job that has ended for good: removes what it left unchanged. */
int written_prune(struct arena *arena, const struct written *written, struct error *err);

/* Computes the digests of the files that later jobs take, and saves their manifest. */
int written_list(struct arena *arena, const struct written *written, struct manifest *outputs,
                 struct error *err);

/* Loads the manifest that written_list() saved. */
int written_load(struct arena *arena, const char *root, struct manifest *outputs,
                 struct error *err);

/* Removes a seat's `work`, and the records beside it. */
int written_remove(struct arena *arena, const char *seat, struct error *err);

#endif
