/* Looks at the paths that members add as data sets, and reads those that may be copied.
 *
 * The server is not trusted with paths. No file is read under `export: no`, nor from the folders
 * that have keys or the agent's own files; and with `signers`, only a place that was signed. */
#ifndef AGENT_FILES_DATA_LISTING_H
#define AGENT_FILES_DATA_LISTING_H

#include "berth/files/content.h"
#include "config/agent.h"

/* The absolute path of a place of the set REFERENCE. ERROR_REFUSED unless this account can read
 * it. */
int data_place_find(struct arena *arena, const struct agent *agent, const char *reference,
                    const struct data_place *place, const char **path, struct error *err);

/* Answers a listing. For a place that may be copied, that reads every file which has changed since
 * the last listing. */
int data_listing_make(struct arena *arena, const struct agent *agent,
                      const struct data_listing *listing, struct data_contents *contents,
                      struct error *err);

/* The pieces of the tree that an earlier listing gave. */
int data_listing_open(struct arena *arena, const struct agent *agent,
                      const struct data_listing *listing, struct piece_index **index,
                      struct error *err);

#endif
