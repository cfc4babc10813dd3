/* Asks the server for the pieces that a copy of a data set lacks, in a fixed order. */
#ifndef AGENT_FILES_DATA_DOWNLOAD_H
#define AGENT_FILES_DATA_DOWNLOAD_H

#include "berth/files/tree.h"
#include "config/agent.h"

/* What a request for pieces must name: an attempt, and a version that the attempt needs. Any
 * version with the copy's tree will do. */
struct data_access {
    const struct agent *agent;
    struct client *client;
    const char *attempt_id;
    const struct data_version *version;
};

/* A part of a file that has to be downloaded; or with no file, a piece of the tree itself. */
struct missing_part {
    const char *digest; /* of its piece; it need not end in a NUL */
    const struct file_entry *file;
    int64_t index;
};

/* It starts as zero, and the caller adds the parts before the first fetch. */
struct data_download {
    struct {
        LIST_OF(struct missing_part);
    } parts;
    size_t received, announced; /* how many of `parts` */
    int64_t active_at;          /* of the last announcement or piece, by clock_steady() */
};

/* Makes the parts of one piece neighbours, so that each piece is downloaded once. */
void data_download_sort(struct data_download *download);

/* Gets some of the next pieces, or none while they are on their way from another cluster. Fails
 * with ERROR_REFUSED if this attempt cannot have them, and else with ERROR_UNAVAILABLE. */
int data_download_fetch(struct arena *arena, struct data_download *download,
                        struct data_access access, struct plain_pieces *got, struct error *err);

/* If the next part lies in PIECE, counts that part as received and returns it. Else NULL. */
const struct missing_part *data_download_take(struct data_download *download,
                                              const struct plain_piece *piece);

#endif
