/* How an agent sends a job's $BERTH_METRICS to the server.
 *
 * The server remembers its position in the file: the end of the last whole object. The agent PUTs
 * the part of the file that starts a little before that position. By those overlapping bytes the
 * server notices that the job has written the file anew, and its position then goes back to 0. A
 * part that starts after the position is one to which the agent has skipped. Any other part is not
 * read, so a repeat is harmless.
 *
 * The wrapper appends a job's metrics.json to $BERTH_METRICS, so the agent has one file to send.
 * The agent reports the job's end only after the file's last byte. server/curves/ parses the
 * lines, and keeps each metric's last value and thinned curve. */
#ifndef BERTH_WIRE_JOB_METRICS_H
#define BERTH_WIRE_JOB_METRICS_H

#include "berth/base/record.h"

#define METRICS_OVERLAP 4096

struct metrics_receipt {
    int64_t position;
    bool was_read;
};

extern const struct schema metrics_receipt_schema;

/* The offset of the part that goes on from POSITION. */
int64_t metrics_part_start(int64_t position);

#endif
