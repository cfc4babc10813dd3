/* A replay reads the journal three times: to learn which attempts have ended, to send the entries
 * in parts, and at the end to restore the final reports of the attempts that the server asks
 * for. */
#include "journal/replay.h"

#include <string.h>

#include "attempt/gate.h"
#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"

#define SLICE_MS (5 * SECOND_MS)

struct replay {
    const struct journal *journal;
    struct client *client;
    json_t *ended;  /* by attempt id: whether the attempt never ran */
    json_t *wanted; /* the attempt ids that the server's replies have named */

    bool is_foreign; /* the journal is of another lab */
    struct replay_progress *progress;
    int64_t seen;     /* entries read in this call */
    int64_t deadline; /* by clock_steady() */

    struct arena part_arena;
    struct journal_replay part;
};

static int note_end(void *context, const struct journal_line *line, struct error *err)
{
    struct replay *replay = context;

    if (line->report.attempt_id)
        json_object_set_new(replay->ended, line->report.attempt_id,
                            json_boolean(outcome_never_ran(line->report.outcome)));
    return 0;
}

/* Adds to ENTRY whether its attempt was submitted, and whether it surely never ran. A gate that
 * cannot be read proves nothing, so such an attempt may have run. */
static void complete(const struct replay *replay, struct arena *arena, struct journal_entry *entry)
{
    const struct agent *agent = replay->journal->agent;
    const char *attempt_id = entry->order.attempt_id;
    const char *path = batch_gate(arena, agent->profile.work_dir, attempt_id);
    const json_t *never_ran = json_object_get(replay->ended, attempt_id);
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

static int send_part(struct replay *replay, struct error *err)
{
    struct arena *arena = &replay->part_arena;
    struct replay_reply replay_reply;
    struct call call = { "POST", "/v1/agent/replay",
                         record_to_json(arena, &journal_replay_schema, &replay->part),
                         .schema = &replay_reply_schema, .record = &replay_reply };

    if (client_call(replay->client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (attempt_id, replay_reply.attempt_ids)
        json_object_set_new(replay->wanted, *attempt_id, json_true());
    replay->progress->sent += (int64_t)replay->part.entries.count;
    arena_free(arena);
    memset(&replay->part.entries, 0, sizeof replay->part.entries);
    replay->part.peers = (struct peer_agents){ 0 };
    return 0;
}

/* Adds an entry to the next part, and sends the part when it is full. Returns 1 when the time is
 * up. */
static int add_entry(void *context, const struct journal_line *line, struct error *err)
{
    struct replay *replay = context;
    struct arena *arena = &replay->part_arena;
    struct journal_entry entry;

    if (!is_hex(line->entry.order.attempt_id, ATTEMPT_ID_LENGTH)
        || replay->seen++ < replay->progress->sent)
        return 0;
    if (record_from_json(arena, &journal_entry_schema,
                         record_to_json(arena, &journal_entry_schema, &line->entry), &entry, err)
        < 0)
        return -1;
    complete(replay, arena, &entry);
    LIST_ADD(arena, replay->part.entries, entry);
    if (replay->part.entries.count < LIMIT_JOURNAL_ENTRIES)
        return 0;
    return send_part(replay, err) < 0 ? -1 : clock_steady() > replay->deadline;
}

/* Saves a final report again from the journal, since the scheduler has long forgotten why the job
 * ended. */
static int restore_final_report(void *context, const struct journal_line *line, struct error *err)
{
    const struct replay *replay = context;
    struct arena arena = { 0 };
    struct error ignored; /* the gate and folder can give most of the report again */

    if (is_hex(line->report.attempt_id, ATTEMPT_ID_LENGTH)
        && json_object_get(replay->wanted, line->report.attempt_id))
        final_report_save(&arena, replay->journal->agent, &line->report, &ignored);
    arena_free(&arena);
    return 0;
}

/* Closes the gates of the rivals that the server no longer knows. No permit will reach them, so
 * each would occupy its nodes for nothing. The survey loop sees the stop mark, and has them
 * cancelled. */
static int stop_unknown_rivals(const struct replay *replay, struct error *err)
{
    struct arena *arena = replay->journal->arena;
    const struct agent *agent = replay->journal->agent;
    struct submission rival;
    struct texts attempt_ids;
    struct gate gate;

    if (submission_attempt_ids(arena, agent, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids)
        if (!json_object_get(replay->wanted, *attempt_id)
            && submission_load(arena, agent, *attempt_id, &rival, err) > 0
            && file_check(path_join(arena, rival.folder, "permit"), err) == 0
            && gate_close(arena, rival.gate, &(struct gate){ 0 }, err) == 0
            && gate_read(arena, rival.gate, rival.folder, &gate, err) == 0 && gate.runs.count == 0)
            gate_mark_stop(arena, rival.gate, err);
    return 0;
}

static int read_ours(struct replay *replay, journal_reader *read, struct error *err)
{
    if (replay->is_foreign)
        return 0;
    return journal_read(replay->journal, replay->progress->from, read, replay, err);
}

static int replay_slice(struct replay *replay, struct error *err)
{
    if (read_ours(replay, note_end, err) < 0)
        return -1;
    replay->deadline = clock_steady() + SLICE_MS;
    int timed_out = read_ours(replay, add_entry, err);

    if (timed_out != 0)
        return MIN(timed_out, 0);
    replay->part.last = true;
    if (send_part(replay, err) < 0 || read_ours(replay, restore_final_report, err) < 0
        || stop_unknown_rivals(replay, err) < 0)
        return -1;
    replay->progress->over = true;
    log_line("the server was restored from a backup, and has been told what has run here");
    return 0;
}

int send_replay(const struct journal *journal, struct client *client,
                const struct epoch_info *epoch_info, struct replay_progress *progress,
                struct error *err)
{
    struct arena *arena = journal->arena;
    const struct epoch_info *head = &journal->head;
    struct replay replay = { journal,
                             client,
                             json_keep(arena, json_object()),
                             json_keep(arena, json_object()),
                             head->lab && head->lab != epoch_info->lab,
                             progress,
                             .part.epoch = epoch_info->epoch };

    /* Start a day early, in case a clock has been set since. */
    if (progress->epoch != epoch_info->epoch)
        *progress = (struct replay_progress){
            epoch_info->epoch, clock_now() - MAX(0, epoch_info->now - epoch_info->since) - DAY_MS
        };
    if (!replay.is_foreign)
        replay.part = (struct journal_replay){ epoch_info->epoch, head->agent_id, head->since,
                                               .peers = head->peers };
    int result = replay_slice(&replay, err);

    arena_free(&replay.part_arena);
    return result < 0 ? fail_within(err, "cannot tell the restored server what has run here") : 0;
}
