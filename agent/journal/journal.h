/* What the agent could tell a server that was restored from a backup, in DIR/journal/:
 *
 *     2026-01-31   a line for each permit that it was given that day, and each final report
 *     head.json    whose journal it is, and since when
 *     noted        which of the present orders have their line
 *     stamp        of the server's last answer
 *
 * A permit is on the disk before any other thread hears of it. */
#ifndef AGENT_JOURNAL_JOURNAL_H
#define AGENT_JOURNAL_JOURNAL_H

#include "berth/wire/recovery.h"
#include "config/agent.h"

#define JOURNAL_DAYS 35
#define STAMP_SIZE 128

struct journal {
    struct arena *arena;
    const struct agent *agent;
    struct epoch_info
        head; /* the last that it heard, but `since` is from when the journal is whole */
};

/* A line has one of the two: the other's token is NULL. */
struct journal_line {
    struct journal_entry entry;
    struct report report;
};

/* A head that is missing or damaged is zeros. */
struct journal journal_open(struct arena *arena, const struct agent *agent);

/* NULL if there is none. */
const char *journal_stamp(const struct journal *journal);
void journal_keep_stamp(const struct journal *journal, const char *stamp);

/* Only the poller calls it. If it fails, it has taken the permits that it could not write down out
 * of ORDERS, so the agent can go on with the rest. */
int journal_note(struct journal *journal, struct orders *orders, struct error *err);

/* Forgets an attempt that is no longer ordered, but for its final report. */
void journal_retire(struct arena *arena, const struct agent *agent, const char *attempt_id);

/* ENTRY lasts only for the call. */
typedef int journal_reader(void *context, const struct journal_line *entry, struct error *err);

/* Reads, in order, the days from that of the moment FROM, until READ returns other than 0; and
 * returns that. Lines that a crash cut off are passed over, since nothing was done on them. */
int journal_read(const struct journal *journal, int64_t from, journal_reader *read, void *context,
                 struct error *err);

#endif
