/* The agent's side of the gate, and the records that the wrapper leaves. wrapper.sh
 * is the other. */
#ifndef AGENT_ATTEMPT_GATE_H
#define AGENT_ATTEMPT_GATE_H

#include "berth/wire/protocol.h"

/* What the wrapper saw in the scheduler, as its job ended, of jobs sent from the job's folder. */
enum sent_jobs {
    SENT_NONE,
    SENT_SOME,
    SENT_UNKNOWN, /* it got no answer, or is of a release that did not ask */
};

/* Why a run ended, in the order of the wrapper's numbers. */
enum run_end {
    END_BY_ITSELF,
    END_SIGNALLED, /* only the scheduler knows why */
    END_WARNED,    /* on the warning of its time limit, to be resumed */
    END_REQUEUED,  /* its script asked for that, and the scheduler could not do it */
    END_CANCELLED, /* the same */
};

/* A link that a wrapper won. */
struct gate_run {
    const char *scheduler_id, *node;
    int64_t restarts;
    int64_t started_ms;
    int64_t alive_ms;    /* its last sign of life */
    int64_t exit_code;   /* NONE without an exit record; else alive_ms is when it ended */
    enum sent_jobs sent; /* if there is an exit record */
    enum run_end end;
    struct run_summary summary;
    bool unreadable; /* the disk failed to say whether there is an exit record */
};

struct gate {
    bool purged;   /* it is gone or emptied, and with it the proof of what did or did not run */
    bool unstaged; /* the attempt's own files are gone */
    bool closed;   /* the link after the passages is `closed`, so there can be no more */
    int64_t arrived_ms, left_ms; /* when a wrapper came, and gave up waiting for its permit; or 0 */
    struct {
        LIST_OF(struct gate_run);
    } runs;
};

/* A gate has a mark, so that one that a purge has emptied is not taken for one that is unused. */
int gate_make(struct arena *arena, const char *path, struct error *err);
bool gate_exists(struct arena *arena, const char *path);

int gate_read(struct arena *arena, const char *path, const char *folder, struct gate *gate,
              struct error *err);

/* How one task of a pack ended. Only the exit record's fields are set. */
struct gate_run gate_read_seat(struct arena *arena, const char *seat_folder);

/* Tries to close the first link that was free. A wrapper may be faster: read it again. */
int gate_close(struct arena *arena, const char *path, const struct gate *gate, struct error *err);

/* By the file system's clock; 0 unless it is closed. */
int64_t gate_closed_at(struct arena *arena, const char *path);

/* Marks an attempt as one that the scheduler should not have. A running wrapper sees
 * the mark too. */
int gate_mark_stop(struct arena *arena, const char *path, struct error *err);
bool gate_has_stop(struct arena *arena, const char *path);

#endif
