/* Chooses the files of a job's folder that go back to the server. */
#ifndef AGENT_ATTEMPT_OUTPUTS_H
#define AGENT_ATTEMPT_OUTPUTS_H

#include "berth/os/archive.h"
#include "config/agent.h"
#include "files/written.h"

/* For an attempt that runs in a folder that Berth did not make for it; LINK is that folder's real
 * path. Saves LINK and the --fetch PATTERNS of the job's spec in the attempt's FOLDER, to bound
 * what the server may ask for later. */
int outputs_save_bounds(struct arena *arena, const char *folder, const char *link,
                        struct texts patterns, struct error *err);

/* The job folder that a fetch names. A fetch is the server's request for a job's files. */
struct job_files {
    const char *folder, *seat; /* the attempt's folder, and the seat's */
    bool is_copy; /* false for a user's own folder, for which written.files stays empty */
    struct written written;
};

/* Finds and lists the folder that ORDER is about. Refuses if `work` no longer leads to the folder
 * that the job was given. The folders with Berth's and ssh's keys are not listed. With `signers`, a
 * user's own folder is opened only for the patterns of the job's own --fetch. */
int job_files_open(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                   struct job_files *files, struct fetch_result *fetched, struct error *err);

struct output_files {
    struct manifest files;

    /* Credential files, and files that contain a secret of the job. Only its owner gets these. */
    struct archive_members credentials;
};

/* Chooses the files that the patterns name, and for FETCH_RESULTS also the small files that the job
 * wrote. Only plain files are chosen. Fills in FETCHED's counts, what is left out, and what is
 * missing.
 *
 * The copies of the log that a header asks for are masked as the log is. */
int outputs_collect(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                    const struct job_files *files, struct output_files *outputs,
                    struct fetch_result *fetched, struct error *err);

#endif
