/* The journal: what a server that is restored from a backup will need to know. In DIR/journal/:
 *
 *     2026-01-31   a line for each permit that the agent got that day, and each final report
 *     head.json    whose journal it is, and since when
 *     noted        which of the present orders already have their line
 *     stamp        the stamp of the server's last answer
 *
 * A permit is on the disk before any other thread sees it. */
#ifndef AGENT_JOURNAL_JOURNAL_H
#define AGENT_JOURNAL_JOURNAL_H

#include "berth/wire/recovery.h"
#include "config/agent.h"

#define JOURNAL_DAYS 35
#define STAMP_SIZE 128

struct journal {
    struct arena *arena;
    const struct agent *agent;
    /* From the server's last answer, except that `since` is the time from which the journal is
     * complete. */
    struct epoch_info head;
};

/* A line has either an entry or a report. The attempt id of the other is NULL. */
struct journal_line {
    struct journal_entry entry;
    struct report report;
};

/* If head.json is missing or damaged, the head is zeros. */
struct journal journal_open(struct arena *arena, const struct agent *agent);

/* The stamp of the server's last answer, or NULL. */
const char *journal_stamp(const struct journal *journal);
void journal_keep_stamp(const struct journal *journal, const char *stamp);

/* Writes down the new permits in ORDERS. Only the poll loop calls this. On failure it clears in
 * ORDERS the permits that it could not write down, so that the agent can go on with the rest. */
int journal_note(struct journal *journal, struct orders *orders, struct error *err);

/* Shortens `noted` to ORDERS, which are all that the agent has. */
void journal_forget_others(const struct journal *journal, const struct orders *orders);

/* Removes the agent's records of an attempt that is no longer ordered, after adding its final
 * report to the journal. */
void journal_retire(struct arena *arena, const struct agent *agent, const char *attempt_id);

/* Gets each line of the journal. ENTRY is valid only during the call. */
typedef int journal_reader(void *context, const struct journal_line *entry, struct error *err);

/* Calls READ for each line, in order, from the day of the time FROM on. Stops when READ returns
 * other than 0, and returns that. Lines that a crash cut off are skipped, since nothing had acted
 * on them. */
int journal_read(const struct journal *journal, int64_t from, journal_reader *read, void *context,
                 struct error *err);

#endif
