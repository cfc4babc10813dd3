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
    struct journal_replay part;
};

static int note_end(void *context, const struct journal_line *line, struct error *err)
{
    struct witness *witness = context;

    if (line->report.attempt_id)
        json_object_set_new(witness->ended, line->report.attempt_id,
                            json_boolean(outcome_never_ran(line->report.outcome)));
    return 0;
}

/* A gate that cannot be read proves nothing, so that attempt may have run. */
static void complete(const struct witness *witness, struct arena *arena,
                     struct journal_entry *entry)
{
    const struct agent *agent = witness->journal->agent;
    const char *attempt_id = entry->order.attempt_id;
    const char *path = batch_gate(arena, agent->profile.work_dir, attempt_id);
    const json_t *never_ran = json_object_get(witness->ended, attempt_id);
    struct error ignored;
    struct report final;
    struct gate gate;

    entry->order.submitted |=
        never_ran || agent_has_attempt(arena, agent, attempt_id) || gate_exists(arena, path);
    if (never_ran)
        entry->never_ran = json_is_true(never_ran);
    else if (final_report_load(arena, agent, attempt_id, &final, &ignored) > 0)
        entry->never_ran = outcome_never_ran(final.outcome);
    else if (gate_read(arena, path, path, &gate, &ignored) == 0)
        entry->never_ran = gate.closed && gate.runs.count == 0;
}

static int send_part(struct witness *witness, struct error *err)
{
    struct arena *arena = &witness->part_arena;
    struct replay_reply replay_reply;
    struct call call = { "POST", "/v1/agent/replay",
                         record_to_json(arena, &journal_replay_schema, &witness->part),
                         .schema = &replay_reply_schema, .record = &replay_reply };

    if (client_call(witness->client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (attempt_id, replay_reply.attempt_ids)
        json_object_set_new(witness->wanted, *attempt_id, json_true());
    witness->hearing->told += (int64_t)witness->part.entries.count;
    arena_free(arena);
    memset(&witness->part.entries, 0, sizeof witness->part.entries);
    witness->part.peers = (struct peer_agents){ 0 };
    return 0;
}

/* Returns 1 when the sitting is over. */
static int tell(void *context, const struct journal_line *line, struct error *err)
{
    struct witness *witness = context;
    struct arena *arena = &witness->part_arena;
    struct journal_entry entry;

    if (!is_hex(line->entry.order.attempt_id, ATTEMPT_ID_LENGTH)
        || witness->seen++ < witness->hearing->told)
        return 0;
    if (record_from_json(arena, &journal_entry_schema,
                         record_to_json(arena, &journal_entry_schema, &line->entry), &entry, err)
        < 0)
        return -1;
    complete(witness, arena, &entry);
    LIST_ADD(arena, witness->part.entries, entry);
    if (witness->part.entries.count < LIMIT_JOURNAL_ENTRIES)
        return 0;
    return send_part(witness, err) < 0 ? -1 : clock_steady() > witness->rises_at;
}

/* The scheduler has long forgotten why a job ended. */
static int bring_back(void *context, const struct journal_line *line, struct error *err)
{
    const struct witness *witness = context;
    struct arena arena = { 0 };
    struct error ignored; /* its gate and folder can say most of it again */

    if (is_hex(line->report.attempt_id, ATTEMPT_ID_LENGTH)
        && json_object_get(witness->wanted, line->report.attempt_id))
        final_report_save(&arena, witness->journal->agent, &line->report, &ignored);
    arena_free(&arena);
    return 0;
}

/* No permit will reach them, so each would hold its nodes in vain. The surveyor sees the mark. */
static int dismiss_rivals(const struct witness *witness, struct error *err)
{
    struct arena *arena = witness->journal->arena;
    const struct agent *agent = witness->journal->agent;
    struct submission rival;
    struct texts attempt_ids;
    struct gate gate;

    if (submission_attempt_ids(arena, agent, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids)
        if (!json_object_get(witness->wanted, *attempt_id)
            && submission_load(arena, agent, *attempt_id, &rival, err) > 0
            && file_check(path_join(arena, rival.folder, "permit"), err) == 0
            && gate_close(arena, rival.gate, &(struct gate){ 0 }, err) == 0
            && gate_read(arena, rival.gate, rival.folder, &gate, err) == 0 && gate.runs.count == 0)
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

int send_replay(const struct journal *journal, struct client *client,
                const struct epoch_info *epoch_info, struct hearing *hearing, struct error *err)
{
    struct arena *arena = journal->arena;
    const struct epoch_info *head = &journal->head;
    struct witness witness = { journal,
                               client,
                               json_keep(arena, json_object()),
                               json_keep(arena, json_object()),
                               head->lab && head->lab != epoch_info->lab,
                               hearing,
                               .part.epoch = epoch_info->epoch };

    /* A day early, for clocks that have been set since. */
    if (hearing->epoch != epoch_info->epoch)
        *hearing =
            (struct hearing){ epoch_info->epoch,
                              clock_now() - MAX(0, epoch_info->now - epoch_info->since) - DAY_MS };
    if (!witness.is_foreign)
        witness.part = (struct journal_replay){ epoch_info->epoch, head->agent_id, head->since,
                                                .peers = head->peers };
    int result = sit(&witness, err);

    arena_free(&witness.part_arena);
    return result < 0 ? fail_within(err, "cannot tell the restored server what has run here") : 0;
}
