/* The folders of ended attempts, on their clusters; see berth/wire/folders.h. */
#ifndef SERVER_STORE_FOLDERS_H
#define SERVER_STORE_FOLDERS_H

#include "berth/wire/folders.h"
#include "db/pool.h"

/* In SQL, a regular expression that matches a path in an attempt's folder, and captures the attempt
 * id. */
#define JOB_FOLDER "'/jobs/[0-9]+-([0-9a-f]{16})'"

/* A page of the folders in which the agent has run jobs. The page begins after the attempt id and
 * seat in AFTER. A folder that vanished in the last week is still listed, since a file system that
 * is not mounted looks purged too. */
int store_folders(struct tx *tx, int64_t agent_id, const struct job_folder *after,
                  struct job_folders *page, struct error *err);

/* Saves what the agent found. A folder that has expired or was cleaned does not become purged. The
 * folder's size is saved only if none is known. */
int store_folder_save(struct tx *tx, int64_t agent_id, const struct job_folder *folder,
                      struct error *err);

/* Returns 1 if the job has credential files or has written some, or runs in the folder of such a
 * job. */
int store_folder_has_credentials(struct tx *tx, int64_t job_id, struct error *err);

/* The agent's attempts whose folders must stay, because an unfinished job or a fetch uses them. */
int store_folders_needed(struct tx *tx, int64_t agent_id, struct needed_folders *needed,
                         struct error *err);

#endif
