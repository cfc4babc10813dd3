/* Builds what gather.h has planned: a job's folder, and its $BERTH_INPUTS. */
#ifndef AGENT_FILES_ASSEMBLE_H
#define AGENT_FILES_ASSEMBLE_H

#include "berth/files/content.h"
#include "files/gather.h"

/* A group's files that are larger than this are shared by its tasks, and read-only. */
#define LARGEST_UNSHARED (64 * MIB)

/* These functions fail with ERROR_BUSY if the cache has lost a piece, which gather_files() then
 * fetches again; and with ERROR_REFUSED if an earlier job's file has changed. BYTE_COUNTER may be
 * NULL. */

/* Builds the job's folder in ROOT, which must be empty. */
int assemble_folder(const struct plan *plan, const char *root, bool is_task,
                    struct byte_counter *byte_counter, struct error *err);

/* Builds only the files and folders whose names occur in TEXT, for checking a script that needs
 * them. */
int assemble_named(const struct plan *plan, const char *root, const char *text, struct error *err);

/* Sets *FOLDER to the job's $BERTH_INPUTS: a read-only folder in the cache, which other jobs may
 * share. NULL if the job takes no files from earlier jobs. */
int assemble_inputs(struct arena *arena, const struct plan *plan, struct byte_counter *byte_counter,
                    const char **folder, struct error *err);

#endif
