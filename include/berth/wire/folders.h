/* What agent and server say about the folders of ended attempts. */
#ifndef BERTH_WIRE_FOLDERS_H
#define BERTH_WIRE_FOLDERS_H

#include "berth/base/record.h"

enum folder_state {
    FOLDER_THERE,
    FOLDER_PURGED,  /* by the site or by hand, in whole or in part */
    FOLDER_EXPIRED, /* the agent removed it, after the profile's `keep` */
    FOLDER_CLEANED, /* its owner had it removed */
};

extern const char *const folder_state_names[];

struct job_folder {
    const char *attempt_id;
    int64_t seat;
    const char *path; /* where the job ran */
    enum folder_state state;
    int64_t bytes; /* NONE if it has not been measured */
};

/* The server sends a page of the folders as it knows them, ordered by attempt id and seat. The
 * agent answers with the folders whose state or size it found to be different. */
struct job_folders {
    struct {
        LIST_OF(struct job_folder);
    } folders;
};

/* The attempts whose folders must be kept: an unfinished job runs in the folder or comes after its
 * job, or files have yet to be fetched from the folder. */
struct needed_folders {
    struct texts attempt_ids;
};

extern const struct schema job_folder_schema, job_folders_schema, needed_folders_schema;

#endif
