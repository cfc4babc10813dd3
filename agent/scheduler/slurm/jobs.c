#include "scheduler/slurm/jobs.h"

#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "scheduler/slurm/direct.h"

static const struct {
    const char *name;
    enum scheduler_job_state state;
} states[] = {
    { "PENDING", LISTED_PENDING },
    { "REQUEUED", LISTED_PENDING },
    { "REQUEUE_HOLD", LISTED_PENDING },
    { "COMPLETED", LISTED_EXITED },
    { "FAILED", LISTED_EXITED },
    { "TIMEOUT", LISTED_TIMEOUT },
    { "DEADLINE", LISTED_TIMEOUT },
    { "CANCELLED", LISTED_CANCELLED },
    { "OUT_OF_MEMORY", LISTED_OUT_OF_MEMORY },
    { "NODE_FAIL", LISTED_EVICTED },
    { "BOOT_FAIL", LISTED_EVICTED },
    { "PREEMPTED", LISTED_EVICTED },
};

/* Parts of the pending reasons of a job that Slurm has accepted and will never start. "PerUser"
 * limits are not here, since they lift when the user's other jobs end. Nor is PartitionNodeLimit,
 * which drained nodes also cause. */
static const char *const hopeless_reasons[] = {
    "PartitionTimeLimit",
    "PartitionConfig",
    "BadConstraints",
    "InvalidAccount",
    "InvalidQOS",
    "QOSNotAllowed",
    "AccountNotAllowed",
    "PerJob",
    "PerNode",
    "QOSMin",
    "not permitted to use",
    "not_permitted_to_use",
    "not_in_group_permitted",
};

enum scheduler_job_state slurm_state(const char *name)
{
    for (size_t i = 0; i < COUNT(states); i++)
        if (text_equal(states[i].name, name))
            return states[i].state;
    return LISTED_ACTIVE;
}

static bool is_stranded(const char *reason)
{
    return strstr(reason, "requeued held") || strstr(reason, "requeued_held");
}

enum start_obstacle slurm_obstacle(const char *reason)
{
    if (strstr(reason, "DependencyNeverSatisfied"))
        return OBSTACLE_DEPENDENCY;
    return is_stranded(reason) || text_has_any(reason, hopeless_reasons, COUNT(hopeless_reasons))
               ? OBSTACLE_REQUEST
               : OBSTACLE_NONE;
}

int64_t slurm_seconds(struct arena *arena, const char *text)
{
    struct error ignored;
    int64_t seconds;

    return parse_slurm_time(arena, text, &seconds, &ignored) == 0 ? MIN(seconds, LIMIT_TIME_S) : 0;
}

static int64_t integer_or(const char *text, int64_t fallback)
{
    int64_t value;

    return read_integer(text, &value) ? value : fallback;
}

int64_t slurm_exit_code(struct arena *arena, const char *text)
{
    struct texts parts = text_split(arena, text, ':');
    int64_t first = integer_or(parts.items[0], NONE);

    if (first == NONE)
        return NONE;
    int64_t status = parts.count > 1 ? first : first >> 8;
    int64_t signal = parts.count > 1 ? integer_or(parts.items[1], 0) : first & 0x7f;

    return (signal ? 128 + signal : status) & 0xff;
}

int64_t slurm_tres_gpus(struct arena *arena, const char *tres, const char **type)
{
    struct texts items = text_words(arena, tres, ",");
    int64_t gpus = 0;

    if (type)
        *type = NULL;
    FOR_EACH (item, items) {
        const char *rest = text_after(*item, "gres/gpu"), *count = strrchr(*item, '=');

        if (!rest || !count || (*rest != '=' && *rest != ':'))
            continue;
        /* Not a sum: "gres/gpu:v100=2" counts the same GPUs as "gres/gpu=2". */
        gpus = MAX(gpus, MIN(integer_or(count + 1, 0), LIMIT_COUNT));
        if (type && *rest == ':')
            *type = text_until(arena, rest + 1, "=");
    }
    return gpus;
}

/* A plugin can replace a job's name, but not the path of its script. */
const char *slurm_attempt_id(struct arena *arena, const char *name, const char *command)
{
    const char *folder = path_parent(arena, command), *dash = strrchr(folder, '-');

    if (text_equal(path_base(command), "batch") && dash && is_hex(dash + 1, ATTEMPT_ID_LENGTH)
        && text_equal(path_base(path_parent(arena, folder)), "jobs"))
        return dash + 1;
    return batch_attempt_id(arena, name);
}

/* Adds the job and returns it; or returns NULL if it has no ATTEMPT_ID, and so is not Berth's. */
static struct scheduler_job *add_scheduler_job(struct arena *arena, struct arena *scratch,
                                               struct listing *listing, const char *attempt_id,
                                               const char *id, const char *name,
                                               const char *state_text)
{
    if (!attempt_id || !text_made_of(id, DIGITS "_+") || strlen(id) > LIMIT_NAME)
        return NULL;
    const char *state = text_until(scratch, state_text, " +"); /* "CANCELLED by 1000" */
    const char *tag = text_after(name, BATCH_NAME_PREFIX);
    bool is_renamed =
        !tag || !text_after(tag, attempt_id) || !text_made_of(tag, LETTERS DIGITS "._-");

    LIST_ADD(arena, listing->jobs,
             { text_copy(arena, attempt_id), text_copy(arena, id), slurm_state(state),
               text_copy(arena, utf8_cut(scratch, utf8_printable(scratch, state_text), LIMIT_NAME)),
               .tag = is_renamed ? NULL : text_copy(arena, tag), .is_renamed = is_renamed });
    return LIST_LAST(listing->jobs);
}

void slurm_read_squeue(struct arena *arena, const char *output, struct listing *listing)
{
    enum {
        ID,
        STATE,
        TIME,
        RESTARTS,
        EXIT,
        PARTITION,
        TRES,
        NAME,
        REASON,
        FIELDS
    };
    struct arena scratch = { 0 };

    for (const char *line; (line = text_take_word(&scratch, &output, "\r\n"));
         arena_free(&scratch)) {
        struct texts fields =
            text_split(&scratch, text_trim(&scratch, text_until(&scratch, line, SEPARATOR)), '|');
        const char **field = fields.items;

        if (fields.count < FIELDS)
            continue;
        if (text_equal(field[STATE], "RUNNING"))
            LIST_ADD(arena, listing->gpus_in_use,
                     { text_copy(arena, field[PARTITION]),
                       slurm_tres_gpus(&scratch, field[TRES], NULL) });
        struct slurm_extras extras = slurm_read_extras(&scratch, line);
        const char *name = text_or(extras.name, field[NAME]);
        struct scheduler_job *listed = add_scheduler_job(
            arena, &scratch, listing, slurm_attempt_id(&scratch, name, extras.command), field[ID],
            name, field[STATE]);
        const char *reason =
            utf8_cut(&scratch, utf8_printable(&scratch, *LIST_LAST(fields)), LIMIT_REASON / 4);

        if (!listed)
            continue;
        listed->time_s = extras.time_s;
        listed->restarts = integer_or(field[RESTARTS], 0);
        listed->elapsed_s = slurm_seconds(&scratch, field[TIME]);
        listed->exit_code = slurm_exit_code(&scratch, field[EXIT]);
        if (listed->state != LISTED_PENDING)
            continue;
        listed->detail = *reason && !text_equal(reason, "None") ? text_copy(arena, reason) : NULL;
        listed->stranded = is_stranded(reason);
        if (text_has_any(reason, hopeless_reasons, COUNT(hopeless_reasons)))
            listed->state = LISTED_HOPELESS;
    }
}

/* Slurm can reuse a job id, so a record matches a tracked attempt only if the attempt id is in its
 * name or folder too. */
static const char *attempt_id_of_record(struct arena *arena, struct tracked_attempts tracked,
                                        const char *id, const char *name_and_folder)
{
    FOR_EACH (attempt, tracked)
        if (text_equal(attempt->id, id) && strstr(name_and_folder, attempt->attempt_id))
            return attempt->attempt_id;
    return batch_attempt_id(arena, name_and_folder);
}

void slurm_read_sacct(struct arena *arena, const char *output, struct tracked_attempts tracked,
                      struct listing *listing)
{
    enum {
        ID,
        STATE,
        ELAPSED,
        EXIT,
        LIMIT,
        NAME,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');
        const char **field = fields.items;

        /* sacct's rows lag, and may say "running" for ever about a job that slurmctld lost. */
        if (fields.count < FIELDS
            || slurm_state(text_until(arena, field[STATE], " +")) < LISTED_EXITED)
            continue;
        struct texts rest = { field + NAME, fields.count - NAME };
        const char *attempt_id =
            attempt_id_of_record(arena, tracked, field[ID], texts_join(arena, rest, "|"));
        struct scheduler_job *listed = add_scheduler_job(arena, arena, listing, attempt_id,
                                                         field[ID], field[NAME], field[STATE]);

        if (listed) {
            listed->time_s = slurm_seconds(arena, field[LIMIT]);
            listed->elapsed_s = MIN(integer_or(field[ELAPSED], NONE), LIMIT_TIME_S);
            listed->exit_code = slurm_exit_code(arena, field[EXIT]);
        }
    }
}
