/* The agent's side of the gate, and the reading of the records that the wrapper leaves.
 *
 * A gate is a folder of symbolic links, gate.0, gate.1 and so on. A wrapper runs the job only if it
 * makes the first free link; see agent/wrapper/gate.sh. The agent makes that link `closed` to be
 * sure that no further run can start. */
#ifndef AGENT_ATTEMPT_GATE_H
#define AGENT_ATTEMPT_GATE_H

#include "berth/wire/protocol.h"

/* Whether the scheduler showed jobs sent from this job's folder, when the wrapper asked at the
 * end. */
enum sent_jobs {
    SENT_NONE,
    SENT_SOME,
    SENT_UNKNOWN, /* the wrapper got no answer, or is of a release that did not ask */
};

/* Why a run ended, numbered like $signalled in agent/wrapper/job.sh. */
enum run_end {
    END_BY_ITSELF,
    END_SIGNALLED, /* only the scheduler knows why */
    END_WARNED,    /* on the warning of its time limit, to be resumed */
    END_REQUEUED,  /* its script asked for a requeue that the scheduler could not do */
    END_CANCELLED, /* its script asked for a cancel that the scheduler could not do */
};

/* One run: a link that a wrapper has made, with that run's records. */
struct gate_run {
    const char *scheduler_id, *node;
    int64_t restarts;
    int64_t started_ms;
    int64_t alive_ms;    /* the last heartbeat */
    int64_t exit_code;   /* NONE without an exit record; with one, alive_ms is the run's end */
    enum sent_jobs sent; /* if there is an exit record */
    enum run_end end;
    struct run_summary summary;
    bool unreadable; /* the disk failed to say whether there is an exit record */
};

struct gate {
    bool purged;   /* the gate is gone or emptied, so it no longer shows what has run */
    bool unstaged; /* the attempt's own files are gone */
    bool closed;   /* the link after the runs is `closed`, so no further run can start */

    /* When a wrapper started, and when it gave up waiting for its permit; each may be 0. */
    int64_t arrived_ms, left_ms;

    struct {
        LIST_OF(struct gate_run);
    } runs;
};

/* A new gate gets the file `made`, so that a gate that a purge has emptied does not look unused. */
int gate_make(struct arena *arena, const char *path, struct error *err);
bool gate_exists(struct arena *arena, const char *path);

int gate_read(struct arena *arena, const char *path, const char *folder, struct gate *gate,
              struct error *err);

/* How one task of a pack ended. Only the exit record's fields are set. */
struct gate_run gate_read_seat(struct arena *arena, const char *seat_folder);

/* Tries to close the first link that was free in GATE. A wrapper may have been faster, so read the
 * gate again afterwards. */
int gate_close(struct arena *arena, const char *path, const struct gate *gate, struct error *err);

/* When the gate was closed, by the file system's clock; 0 if it is not closed. */
int64_t gate_closed_at(struct arena *arena, const char *path);

/* Marks the attempt's job as one to be cancelled. The survey loop cancels a listed job that has the
 * mark, and a running wrapper that sees the mark ends its job. */
int gate_mark_stop(struct arena *arena, const char *path, struct error *err);
bool gate_has_stop(struct arena *arena, const char *path);

#endif
