#include "scheduler/slurm/jobs.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "scheduler/slurm/direct.h"

static const struct {
    const char *name;
    enum sighting_state state;
} states[] = {
    { "PENDING", SIGHTED_PENDING },
    { "REQUEUED", SIGHTED_PENDING },
    { "REQUEUE_HOLD", SIGHTED_PENDING },
    { "COMPLETED", SIGHTED_EXITED },
    { "FAILED", SIGHTED_EXITED },
    { "TIMEOUT", SIGHTED_TIMEOUT },
    { "DEADLINE", SIGHTED_TIMEOUT },
    { "CANCELLED", SIGHTED_CANCELLED },
    { "OUT_OF_MEMORY", SIGHTED_OUT_OF_MEMORY },
    { "NODE_FAIL", SIGHTED_EVICTED },
    { "BOOT_FAIL", SIGHTED_EVICTED },
    { "PREEMPTED", SIGHTED_EVICTED },
};

/* Parts of the reasons with which Slurm accepts a job that it will never start. Limits "PerUser"
 * are not here: they pass when the user's other jobs end. Nor is PartitionNodeLimit, which drained
 * nodes also cause. */
static const char *const hopeless_reasons[] = {
    "PartitionTimeLimit",

    "PartitionConfig",    "BadConstraints", "InvalidAccount", "InvalidQOS", "QOSNotAllowed",
    "AccountNotAllowed",  "PerJob",         "PerNode",        "QOSMin",
};

/* With these sbatch fails although the request may be sound, or may even have been accepted. */
static const char *const passing_faults[] = {
    "timed out",          "Unable to contact",  "temporarily",   "Zero Bytes",
    "Transport endpoint", "onnection",          "uthentication", "MaxSubmit",
    "standby mode",       "Unexpected message", "I/O error",     "socket error",
    "send failure",       "receive failure",    "Communication", "Insane message",
};

static const char *const refusals[] = {
    "Batch job submission failed",
    "unrecognized option",
    "invalid option",
    "is ambiguous",
    "error: Invalid",
    "error: invalid",
    "mutually exclusive",
};

enum sighting_state slurm_state(const char *name)
{
    for (size_t i = 0; i < COUNT(states); i++)
        if (text_equal(states[i].name, name))
            return states[i].state;
    return SIGHTED_ACTIVE;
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
    struct error unheeded;
    int64_t seconds;

    return parse_slurm_time(arena, text, &seconds, &unheeded) == 0 ? MIN(seconds, LIMIT_TIME_S) : 0;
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
        gpus =
            MAX(gpus, MIN(integer_or(count + 1, 0), LIMIT_COUNT)); /* a typed item repeats them */
        if (type && *rest == ':')
            *type = text_until(arena, rest + 1, "=");
    }
    return gpus;
}

/* NULL unless the job is one of Berth's. */
static struct sighting *add_sighting(struct arena *arena, struct listing *listing, const char *id,
                                     const char *name, const char *state_text)
{
    const char *token = batch_token(arena, name);

    if (!token || !text_made_of(id, DIGITS "_+") || strlen(id) > LIMIT_NAME)
        return NULL;
    const char *state = text_until(arena, state_text, " +"); /* "CANCELLED by 1000" */

    LIST_ADD(arena, listing->sightings,
             { token, text_copy(arena, id), slurm_state(state),
               utf8_cut(arena, utf8_inert(arena, state_text), LIMIT_NAME),
               .tag = text_copy(arena, text_after(name, BATCH_NAME_PREFIX)) });
    return LIST_LAST(listing->sightings);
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
            text_split(&scratch, text_trim(&scratch, text_until(&scratch, line, PARTING)), '|');
        const char **field = fields.items;

        if (fields.count < FIELDS)
            continue;
        if (text_equal(field[STATE], "RUNNING"))
            LIST_ADD(arena, listing->holdings,
                     { text_copy(arena, field[PARTITION]),
                       slurm_tres_gpus(&scratch, field[TRES], NULL) });
        struct sighting *sighting =
            add_sighting(arena, listing, field[ID], field[NAME], field[STATE]);
        const char *reason =
            utf8_cut(&scratch, utf8_inert(&scratch, field[REASON]), LIMIT_REASON / 4);

        if (!sighting)
            continue;
        sighting->restarts = integer_or(field[RESTARTS], 0);
        sighting->elapsed_s = slurm_seconds(&scratch, field[TIME]);
        sighting->exit_code = slurm_exit_code(&scratch, field[EXIT]);
        if (sighting->state != SIGHTED_PENDING)
            continue;
        sighting->detail = *reason && !text_equal(reason, "None") ? text_copy(arena, reason) : NULL;
        sighting->stranded = is_stranded(reason);
        if (text_has_any(reason, hopeless_reasons, COUNT(hopeless_reasons)))
            sighting->state = SIGHTED_HOPELESS;
    }
}

void slurm_read_sacct(struct arena *arena, const char *output, struct listing *listing)
{
    enum {
        ID,
        STATE,
        ELAPSED,
        EXIT,
        NAME,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');
        const char **field = fields.items;

        /* Its rows lag, and may say "running" for ever about a job that the controller lost. */
        if (fields.count < FIELDS
            || slurm_state(text_until(arena, field[STATE], " +")) < SIGHTED_EXITED)
            continue;
        struct sighting *sighting =
            add_sighting(arena, listing, field[ID], field[NAME], field[STATE]);

        if (sighting) {
            sighting->elapsed_s = MIN(integer_or(field[ELAPSED], NONE), LIMIT_TIME_S);
            sighting->exit_code = slurm_exit_code(arena, field[EXIT]);
        }
    }
}

/* Without the site's banner, which may say anything. */
static const char *own_words(struct arena *arena, const char *errors)
{
    struct texts lines = text_words(arena, errors, "\n"), own = { 0 };

    FOR_EACH (line, lines)
        if (strstr(*line, "sbatch: "))
            LIST_ADD(arena, own, *line);
    return texts_join(arena, own, "\n");
}

int slurm_read_sbatch(struct arena *arena, const struct process_result *result, const char **id,
                      struct error *err)
{
    struct texts lines = text_words(arena, result->out, "\r\n");

    if (result->status != 0) {
        const char *said = own_words(arena, result->errors);
        bool refused = text_has_any(said, refusals, COUNT(refusals))
                       && !text_has_any(said, passing_faults, COUNT(passing_faults));

        return fail(err, refused ? ERROR_REFUSED : ERROR_UNAVAILABLE, "%s",
                    scheduler_complaint(arena, "sbatch", result));
    }
    *id = NULL;
    FOR_EACH (line, lines) {
        const char *text =
            text_trim(arena, text_or(text_after(*line, "Submitted batch job "), *line));
        const char *number = text_until(arena, text, ";"); /* "4;cluster" */

        *id = integer_or(number, NONE) == NONE ? *id : number;
    }
    return *id ? 0 : fail(err, ERROR_UNAVAILABLE, "sbatch printed no job id");
}
