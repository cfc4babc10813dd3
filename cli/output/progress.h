/* A progress bar on standard error, if that is a terminal. */
#ifndef CLI_OUTPUT_PROGRESS_H
#define CLI_OUTPUT_PROGRESS_H

#include <stdint.h>

/* Initialise as { label, total }, with the total in bytes. */
struct progress {
    const char *label;
    int64_t total;
    int64_t drawn_at;
};

/* PROGRESS is untyped so that these can be the callbacks of a transfer. */
void progress_update(void *progress, int64_t done);
void progress_set_total(void *progress, int64_t total);

/* Wipes the bar. */
void progress_end(struct progress *progress);

#endif
