/* work_dir/cache/ has what jobs' folders are built from. All of it can be made again:
 *
 *     DIGEST          a piece, as plain bytes
 *     tar-DIGEST      the digest of the tree that a tar snapshot was turned into
 *     shared-...      a large file that the tasks of a group have as hard links
 *     inputs-KEY/     what jobs see as $BERTH_INPUTS
 *     list-KEY        the manifest of a path that was added as a data set
 *     new-RANDOM      any of those, while it is written */
#ifndef AGENT_FILES_CACHE_H
#define AGENT_FILES_CACHE_H

#include "berth/files/content.h"
#include "config/agent.h"

const char *cache_path(struct arena *arena, const struct agent *agent, const char *name);

/* Gives a temporary path in the cache, to write under before a rename. */
int cache_draft(struct arena *arena, const struct agent *agent, const char **path,
                struct error *err);

/* A piece that is found counts as used now, which delays its removal. */
bool cache_has(const struct agent *agent, const char *digest);

/* Stores a piece in one step, so that no reader sees a part of it. */
int cache_put(const struct agent *agent, const struct plain_piece *piece, struct error *err);

/* Reads a piece and checks its digest. A damaged piece is removed, and gives ERROR_NOT_FOUND. */
int cache_read(struct arena *arena, const struct agent *agent, const char *digest,
               struct file_part *piece, struct error *err);

piece_reader cache_piece_read; /* its context is the agent */

/* Removes the pieces that have not been used for UNUSED_S, and all else that no job uses. IN_USE
 * are the real paths that jobs have as their inputs. */
void cache_tidy(const struct agent *agent, int64_t unused_s, struct texts in_use);

/* The bytes of all files in the cache; 0 if there is no cache yet. */
int cache_size(struct arena *arena, const struct agent *agent, int64_t *bytes, struct error *err);

#endif
