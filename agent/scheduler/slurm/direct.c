#include "scheduler/slurm/direct.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "scheduler/direct.h"
#include "scheduler/numbers.h"
#include "scheduler/slurm/jobs.h"

/* The columns of a run. A newline in the folder or the name cuts a row short, so those two come
 * last, and a short row is still charged. */
enum {
    ID,
    STATE,
    EXIT,
    SUBMIT,
    START,
    END,
    ELAPSED,
    TIME_LIMIT,
    ACCOUNT,
    PARTITION,
    NODES,
    TRES,
    QOS,
    FOLDER,
    NAME,
    COMMAND, /* only squeue has it */
};

/* The columns that squeue prints before those above. */
enum {
    OWN_FORMAT,
    RESTARTS,
    TRES_PER_NODE,
    TRES_PER_JOB,
    TRES_PER_TASK,
    TASKS,
    QUEUE_FIELDS
};

/* 0 for "Unknown" and the like. */
static int64_t time_at(struct arena *arena, const char *text)
{
    int64_t time_ms;

    return clock_parse(text_format(arena, "%sZ", text), &time_ms) ? time_ms : 0;
}

static const char *tres_item(struct arena *arena, const char *tres, const char *prefix)
{
    struct texts items = text_words(arena, tres, ",");

    FOR_EACH (item, items)
        if (text_after(*item, prefix))
            return text_after(*item, prefix);
    return "0";
}

static void read_tres(struct arena *arena, const char *tres, struct scheduler_record *run)
{
    struct resources *allocated = &run->resources;
    struct error ignored; /* mem_mib then stays 0 */
    const char *type;

    allocated->nodes = leading_count(tres_item(arena, tres, "node="));
    allocated->cpus = leading_count(tres_item(arena, tres, "cpu="));
    allocated->gpus = slurm_tres_gpus(arena, tres, &type);
    run->counts_gpus =
        strstr(tres, "gres/gpu") || strstr(tres, "gres/shard") || strstr(tres, "gres/mps");
    run->has_billing = allocated->cpus > 0; /* Slurm leaves out a billing of 0 */
    run->billing = strtoll(tres_item(arena, tres, "billing="), NULL, 10);
    parse_mib(arena, tres_item(arena, tres, "mem="), &allocated->mem_mib, &ignored);
    run->gpu_model = type ? gpu_model_name(arena, type) : NULL;
}

/* Whether ID is a range of an array's tasks, such as "14_[2-5%2]". Slurm may cut a long range
 * short. */
static bool is_range(const char *id)
{
    size_t digits = strspn(id, DIGITS);

    return digits > 0 && text_made_of(text_or(text_after(id + digits, "_["), ""), DIGITS ",-:%.]");
}

/* Returns false for a line that is no job's row, such as a site's banner. */
static bool read_run(struct arena *arena, struct texts fields, struct scheduler_record *run,
                     struct scheduler_job *listed)
{
    const char **field = fields.items;

    if (fields.count <= FOLDER || !(text_made_of(field[ID], DIGITS "_+") || is_range(field[ID])))
        return false;
    const char *state = text_until(arena, field[STATE], " +");
    bool has_nodes = *field[NODES] && !texts_have(TEXTS("None assigned", "(null)"), field[NODES]);

    *run = (struct scheduler_record){
        .id = field[ID],
        .submitted_at = time_at(arena, field[SUBMIT]),
        .interrupted = texts_have(TEXTS("REQUEUED", "RESIZING"), state),
        .name = fields.count > NAME ? field[NAME] : "",
        .account = text_equal(field[ACCOUNT], "(null)") ? NULL : field[ACCOUNT],
        .partition = field[PARTITION],
        .qos = text_equal(field[QOS], "(null)") ? NULL : field[QOS],
        .folder = field[FOLDER],
        .nodes = has_nodes ? field[NODES] : NULL,
        .resources.time_s = slurm_seconds(arena, field[TIME_LIMIT]),
        .started_at = has_nodes ? time_at(arena, field[START]) : 0,
        .ended_at = time_at(arena, field[END]),
        .elapsed_s = slurm_seconds(arena, field[ELAPSED]),
    };
    *listed = (struct scheduler_job){ .state = slurm_state(state),
                                      .detail = state,
                                      .exit_code = slurm_exit_code(arena, field[EXIT]) };
    if (text_equal(state, "FAILED") && listed->exit_code == 0) /* as when it could not start */
        listed->exit_code = NONE;
    run->attempt_id =
        slurm_attempt_id(arena, run->name, fields.count > COMMAND ? field[COMMAND] : "");
    read_tres(arena, field[TRES], run);
    return true;
}

static void note_job(struct arena *arena, struct scheduler_records *runs,
                     const struct scheduler_record *run, const struct scheduler_job *listed,
                     const char *reason)
{
    bool is_unstarted =
        listed->state == LISTED_PENDING || (listed->state == LISTED_CANCELLED && !run->started_at);

    if (run->attempt_id)
        return;
    direct_note_job(arena, runs,
                    (struct direct_job){
                        .id = run->id,
                        .name = run->name,
                        .folder = run->folder,
                        .is_range = is_range(run->id),
                        .obstacle = is_unstarted ? slurm_obstacle(reason) : OBSTACLE_NONE,
                        .submitted_at = run->submitted_at,
                        .started_at = run->started_at,
                    },
                    listed);
}

/* The GPUs in a request such as "gres:gpu:a40:2", "gres/gpu=2" or "gpu", which is one. */
static int64_t gpus_asked(struct arena *arena, const char *request)
{
    struct texts items = text_words(arena, request, ",");
    int64_t gpus = 0;

    FOR_EACH (item, items) {
        struct texts parts = text_words(arena, *item, ":/=");

        if (texts_have(parts, "gpu"))
            gpus += text_made_of(*LIST_LAST(parts), DIGITS) ? leading_count(*LIST_LAST(parts)) : 1;
    }
    return MIN(gpus, LIMIT_COUNT);
}

/* Unless a site accounts for GPUs, they show only in what the job asked for. */
static int64_t gpus_of_request(struct arena *arena, const char **field, int64_t nodes)
{
    int64_t by_nodes = gpus_asked(arena, field[TRES_PER_NODE]) * nodes;
    int64_t by_tasks = gpus_asked(arena, field[TRES_PER_TASK]) * leading_count(field[TASKS]);
    int64_t by_job = gpus_asked(arena, field[TRES_PER_JOB]);

    return MIN(by_job ? by_job : by_nodes ? by_nodes : by_tasks, LIMIT_COUNT);
}

struct slurm_extras slurm_read_extras(struct arena *arena, const char *line)
{
    struct texts fields = text_split(arena, line, *SEPARATOR);

    if (fields.count <= QUEUE_FIELDS + NAME)
        return (struct slurm_extras){ .command = "" };
    const char **field = fields.items + QUEUE_FIELDS;

    return (struct slurm_extras){ field[NAME],
                                  fields.count > QUEUE_FIELDS + COMMAND ? field[COMMAND] : "",
                                  slurm_seconds(arena, field[TIME_LIMIT]) };
}

/* Each line is taken apart in an arena of its own, for there may be many thousands. */
void slurm_read_queued_runs(struct arena *arena, const char *output, struct scheduler_records *runs)
{
    struct arena scratch = { 0 };

    for (const char *line; (line = text_take_word(&scratch, &output, "\r\n"));
         arena_free(&scratch)) {
        struct texts fields = text_split(&scratch, line, *SEPARATOR);
        struct scheduler_job listed;
        struct scheduler_record run;

        if (fields.count < QUEUE_FIELDS
            || !read_run(&scratch,
                         (struct texts){ fields.items + QUEUE_FIELDS, fields.count - QUEUE_FIELDS },
                         &run, &listed))
            continue;
        note_job(arena, runs, &run, &listed,
                 text_or(strrchr(fields.items[OWN_FORMAT], '|'), "")); /* the reason comes last */
        if (is_range(run.id)) /* none of those tasks has run */
            continue;
        run.restarted = leading_count(fields.items[RESTARTS]) > 0;
        if (!run.counts_gpus)
            run.resources.gpus = gpus_of_request(&scratch, fields.items, run.resources.nodes);
        if (!scheduler_job_has_ended(&listed))
            run.ended_at = 0; /* squeue's EndTime of a running job is its deadline */
        direct_add(arena, runs, run, &listed);
    }
}

void slurm_read_recorded_runs(struct arena *arena, const char *output,
                              struct scheduler_records *runs)
{
    struct arena scratch = { 0 };

    for (const char *line; (line = text_take_word(&scratch, &output, "\r\n"));
         arena_free(&scratch)) {
        struct scheduler_job listed;
        struct scheduler_record run;

        if (!read_run(&scratch, text_split(&scratch, line, *SEPARATOR), &run, &listed)
            || !run.ended_at)
            continue;
        run.is_recorded = true;
        note_job(arena, runs, &run, &listed, "");
        if (!is_range(run.id))
            direct_add(arena, runs, run, &listed);
    }
}

/* A node's GPU model is the first model that is recognised in its gres, its features or its
 * partition's name, in that order. */
struct node_infos slurm_read_node_infos(struct arena *arena, const char *output)
{
    enum {
        NODE,
        THREADS,
        TRAITS,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");
    struct node_infos nodes = { 0 };

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');

        if (fields.count < FIELDS)
            continue;
        struct texts traits = text_words(arena, fields.items[TRAITS], ",");
        struct node_info node = { fields.items[NODE],
                                  .threads = leading_count(fields.items[THREADS]) };

        FOR_EACH (trait, traits)
            node.gpu_model = text_or(node.gpu_model, gpu_identify(arena, *trait).model);
        LIST_ADD(arena, nodes, node);
    }
    return nodes;
}
