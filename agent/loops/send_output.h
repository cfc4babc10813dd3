/* Sends what a started attempt's jobs write while they run: logs, metrics and records of GPU use.
 */
#ifndef AGENT_LOOPS_SEND_OUTPUT_H
#define AGENT_LOOPS_SEND_OUTPUT_H

#include "attempt/job_metrics.h"
#include "berth/base/limits.h"
#include "loops/loop.h"

struct seat_output {
    int64_t log_sent, gpus_sent_ms;
    struct metrics_sent metrics_sent;
    bool is_over; /* the server has the seat's end, and so all of its output */
};

/* Where an attempt's output is, and how much of it the server has. */
struct output {
    struct arena arena; /* has this struct */
    const char *folder;
    size_t runs, runs_learned; /* the runs so far, and when the GPU devices were last read */
    char node[LIMIT_NAME + 1]; /* of the last run; or empty */
    int64_t log_failing_since, metrics_failing_since; /* by clock_steady() */
    size_t seat_count, seat_room;
    struct seat_output seats[];
};

/* Brings OUTPUT up to date with the report of an attempt that has started. OUTPUT is NULL at
 * first. */
void output_update(struct output **output, const struct order *order, const char *folder,
                   const struct report *report);
void output_free(struct output *output);

struct output_sender {
    const struct worker *worker;
    struct arena *arena;
    const struct order *order;
    struct output *output;
    struct error *last_error; /* so that a lasting error is logged only once */
    bool *is_busy; /* is set if a full part was just sent, or a part of an ended job's output */
};

/* Sends the next part of what is new in a seat. Returns 1 if there may be more. */
int output_send(const struct output_sender *sender, size_t seat, bool ended, struct error *err);

#endif
