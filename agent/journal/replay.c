#include "journal/replay.h"

#include <string.h>

#include "attempt/gate.h"
#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"

#define SITTING_MS (5 * SECOND_MS)

struct witness {
    const struct journal *journal;
    struct client *client;
    json_t *ended;  /* by token: whether it never ran */
    json_t *wanted; /* the tokens of the summons */

    bool is_foreign; /* the journal is of another lab */
    struct hearing *hearing;
    int64_t seen;     /* traces, in this sitting */
    int64_t rises_at; /* by clock_steady() */

    struct arena part_arena;
    struct testimony part;
};

static int note_end(void *context, const struct journal_entry *entry, struct error *err)
{
    struct witness *witness = context;

    if (entry->report.token)
        json_object_set_new(witness->ended, entry->report.token,
                            json_boolean(outcome_never_ran(entry->report.outcome)));
    return 0;
}

/* A gate that cannot be read proves nothing, so that attempt may have run. */
static void complete(const struct witness *witness, struct arena *arena, struct trace *trace)
{
    const struct agent *agent = witness->journal->agent;
    const char *token = trace->order.token;
    const char *path = batch_gate(arena, agent->profile.work_dir, token);
    const json_t *never_ran = json_object_get(witness->ended, token);
    struct error unheeded;
    struct report final;
    struct gate gate;

    trace->order.submitted |=
        never_ran || agent_has_attempt(arena, agent, token) || gate_exists(arena, path);
    if (never_ran)
        trace->never_ran = json_is_true(never_ran);
    else if (final_report_load(arena, agent, token, &final, &unheeded) > 0)
        trace->never_ran = outcome_never_ran(final.outcome);
    else if (gate_read(arena, path, path, &gate, &unheeded) == 0)
        trace->never_ran = gate.closed && gate.passages.count == 0;
}

static int send_part(struct witness *witness, struct error *err)
{
    struct arena *arena = &witness->part_arena;
    struct summons summons;
    struct call call = { "POST", "/v1/agent/testimony",
                         record_to_json(arena, &testimony_schema, &witness->part),
                         .schema = &summons_schema, .record = &summons };

    if (client_call(witness->client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (token, summons.tokens)
        json_object_set_new(witness->wanted, *token, json_true());
    witness->hearing->told += (int64_t)witness->part.traces.count;
    arena_free(arena);
    memset(&witness->part.traces, 0, sizeof witness->part.traces);
    witness->part.roster = (struct colleagues){ 0 };
    return 0;
}

/* Returns 1 when the sitting is over. */
static int tell(void *context, const struct journal_entry *entry, struct error *err)
{
    struct witness *witness = context;
    struct arena *arena = &witness->part_arena;
    struct trace trace;

    if (!is_hex(entry->trace.order.token, TOKEN_LENGTH) || witness->seen++ < witness->hearing->told)
        return 0;
    if (record_from_json(arena, &trace_schema, record_to_json(arena, &trace_schema, &entry->trace),
                         &trace, err)
        < 0)
        return -1;
    complete(witness, arena, &trace);
    LIST_ADD(arena, witness->part.traces, trace);
    if (witness->part.traces.count < LIMIT_TRACES)
        return 0;
    return send_part(witness, err) < 0 ? -1 : clock_steady() > witness->rises_at;
}

/* The scheduler has long forgotten why a job ended. */
static int bring_back(void *context, const struct journal_entry *entry, struct error *err)
{
    const struct witness *witness = context;
    struct arena arena = { 0 };
    struct error unheeded; /* its gate and folder can say most of it again */

    if (is_hex(entry->report.token, TOKEN_LENGTH)
        && json_object_get(witness->wanted, entry->report.token))
        final_report_save(&arena, witness->journal->agent, &entry->report, &unheeded);
    arena_free(&arena);
    return 0;
}

/* No permit will reach them, so each would hold its nodes in vain. The surveyor sees the mark. */
static int dismiss_rivals(const struct witness *witness, struct error *err)
{
    struct arena *arena = witness->journal->arena;
    const struct agent *agent = witness->journal->agent;
    struct submission rival;
    struct texts tokens;
    struct gate gate;

    if (submission_tokens(arena, agent, &tokens, err) < 0)
        return -1;
    FOR_EACH (token, tokens)
        if (!json_object_get(witness->wanted, *token)
            && submission_load(arena, agent, *token, &rival, err) > 0
            && file_check(path_join(arena, rival.folder, "permit"), err) == 0
            && gate_close(arena, rival.gate, &(struct gate){ 0 }, err) == 0
            && gate_read(arena, rival.gate, rival.folder, &gate, err) == 0
            && gate.passages.count == 0)
            gate_mark_stop(arena, rival.gate, err);
    return 0;
}

static int read_ours(struct witness *witness, journal_reader *read, struct error *err)
{
    if (witness->is_foreign)
        return 0;
    return journal_read(witness->journal, witness->hearing->from, read, witness, err);
}

static int sit(struct witness *witness, struct error *err)
{
    if (read_ours(witness, note_end, err) < 0)
        return -1;
    witness->rises_at = clock_steady() + SITTING_MS;
    int risen = read_ours(witness, tell, err);

    if (risen != 0)
        return MIN(risen, 0);
    witness->part.last = true;
    if (send_part(witness, err) < 0 || read_ours(witness, bring_back, err) < 0
        || dismiss_rivals(witness, err) < 0)
        return -1;
    witness->hearing->over = true;
    log_line("the server was restored from a backup, and has been told what has run here");
    return 0;
}

int testify(const struct journal *journal, struct client *client, const struct era *era,
            struct hearing *hearing, struct error *err)
{
    struct arena *arena = journal->arena;
    const struct era *head = &journal->head;
    struct witness witness = { journal,
                               client,
                               json_keep(arena, json_object()),
                               json_keep(arena, json_object()),
                               head->lab && head->lab != era->lab,
                               hearing,
                               .part.epoch = era->epoch };

    /* A day early, for clocks that have been set since. */
    if (hearing->epoch != era->epoch)
        *hearing =
            (struct hearing){ era->epoch, clock_now() - MAX(0, era->now - era->since) - DAY_MS };
    if (!witness.is_foreign)
        witness.part =
            (struct testimony){ era->epoch, head->agent_id, head->since, .roster = head->roster };
    int result = sit(&witness, err);

    arena_free(&witness.part_arena);
    return result < 0 ? fail_within(err, "cannot tell the restored server what has run here") : 0;
}
