#include "scheduler/direct.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/model/tasks.h"

/* Whether a job of this name is one of Berth's, of this lab or another. */
static bool is_berths_name(const char *name)
{
    struct arena scratch = { 0 };
    bool has_attempt_id = batch_attempt_id(&scratch, name);

    arena_free(&scratch);
    return has_attempt_id;
}

/* A printable copy of at most LIMIT bytes; NULL if TEXT is NULL or empty. */
static const char *printable_or_null(struct arena *arena, const char *text, size_t limit)
{
    struct arena scratch = { 0 };
    const char *kept =
        text && *text ? text_copy(arena, utf8_cut(&scratch, utf8_printable(&scratch, text), limit))
                      : NULL;

    arena_free(&scratch);
    return kept;
}

static void set_outcome(struct arena *arena, struct scheduler_record *run,
                        const struct scheduler_job *listed)
{
    static const struct {
        enum job_state state;
        const char *meaning;
    } outcomes[] = {
        [LISTED_PENDING] = { JOB_QUEUED, "requeued" },
        [LISTED_HOPELESS] = { JOB_QUEUED, "requeued" },
        [LISTED_ACTIVE] = { JOB_RUNNING },
        [LISTED_EXITED] = { JOB_FAILED },
        [LISTED_TIMEOUT] = { JOB_TIMEOUT, "reached its time limit" },
        [LISTED_CANCELLED] = { JOB_CANCELLED, "cancelled on the cluster" },
        [LISTED_OUT_OF_MEMORY] = { JOB_FAILED, "ran out of memory" },
        [LISTED_EVICTED] = { JOB_FAILED, "it lost its node" },
    };

    run->state = outcomes[listed->state].state;
    run->reason = outcomes[listed->state].meaning;
    run->interrupted |= listed->state == LISTED_EVICTED;
    run->exit_code = listed->state == LISTED_EXITED ? listed->exit_code : NONE;
    if (run->exit_code == 0)
        run->state = JOB_SUCCEEDED;
    else if (run->exit_code != NONE)
        run->reason = text_format(arena, "exit status %" PRId64, run->exit_code);
    else if (listed->state == LISTED_EXITED)
        run->reason = printable_or_null(arena, listed->detail, LIMIT_REASON);
}

/* The tasks in an id such as "14_[2-5,9%2]". */
static int64_t tasks_in_range(const char *id)
{
    struct arena scratch = { 0 };
    struct texts ranges =
        text_words(&scratch, text_until(&scratch, text_or(strchr(id, '['), ""), "%]"), "[,");
    int64_t first, last, step, tasks = 0;

    FOR_EACH (range, ranges)
        if (read_range(&scratch, *range, &first, &last, &step))
            tasks += (last - first) / step + 1;
    arena_free(&scratch);
    return MAX(1, tasks);
}

void direct_note_job(struct arena *arena, struct scheduler_records *runs, struct direct_job job,
                     const struct scheduler_job *listed)
{
    const char *previous = runs->jobs.count > 0 ? LIST_LAST(runs->jobs)->folder : NULL;
    struct texts *folders = &runs->queued_from;
    struct scheduler_record run = { 0 };

    if (is_berths_name(job.name) || (strlen(job.id) > LIMIT_JOB_NAME && !job.is_range))
        return;
    set_outcome(arena, &run, listed);
    job.tasks = job.is_range ? tasks_in_range(job.id) : 1;
    job.id = text_format(arena, "%.*s", LIMIT_JOB_NAME, job.id);
    job.name = printable_or_null(arena, job.name, LIMIT_JOB_NAME);
    job.folder = text_equal(previous, job.folder) ? previous : text_copy(arena, job.folder);
    job.state = run.state;
    job.exit_code = run.exit_code;
    LIST_ADD(arena, runs->jobs, job);
    if (!scheduler_job_has_ended(listed)
        && !(folders->count > 0 && text_equal(*LIST_LAST(*folders), job.folder)))
        LIST_ADD(arena, *folders, job.folder);
}

void direct_add(struct arena *arena, struct scheduler_records *runs, struct scheduler_record run,
                const struct scheduler_job *listed)
{
    struct error ignored;

    run.attempt_id =
        run.attempt_id ? text_copy(arena, run.attempt_id) : batch_attempt_id(arena, run.name);
    if (run.attempt_id && !(run.started_at && run.ended_at))
        return;
    set_outcome(arena, &run, listed);
    if (run.state == JOB_QUEUED && !run.restarted && !run.interrupted)
        return;
    run.id = text_copy(arena, run.id);
    run.name = text_or(printable_or_null(arena, run.name, LIMIT_JOB_NAME), run.id);
    run.account = printable_or_null(arena, run.account, LIMIT_JOB_NAME);
    run.partition = printable_or_null(arena, run.partition, LIMIT_JOB_NAME);
    run.qos = printable_or_null(arena, run.qos, LIMIT_JOB_NAME);
    run.folder = printable_or_null(arena, run.folder, LIMIT_LINE);
    run.nodes = printable_or_null(arena, run.nodes, LIMIT_LINE);
    run.gpu_model = printable_or_null(arena, run.gpu_model, LIMIT_NAME);
    run.elapsed_s = run.started_at ? run.elapsed_s : 0;
    if (scheduler_record_check(&run, &ignored) == 0) /* a bad run would fail the whole import */
        LIST_ADD(arena, *runs, run);
}

int64_t direct_count_queued(const struct scheduler_records *runs)
{
    int64_t jobs = 0;

    FOR_EACH (job, runs->jobs)
        if (job->state == JOB_QUEUED)
            jobs += job->tasks;
    FOR_EACH (run, *runs) /* a queued job that has a run was requeued */
        jobs -= run->state == JOB_QUEUED && !run->attempt_id;
    return MIN(MAX(0, jobs), INT32_MAX);
}

/* The member who owns jobs sent from FOLDER: that of the deepest entry of the profile's `folders`
 * that contains it; or NULL. */
static const char *member_at(struct setting_list folders, const char *folder)
{
    const struct setting *deepest = NULL;

    FOR_EACH (setting, folders) {
        const char *rest = text_after(text_or(folder, ""), setting->name);

        if (rest && (!*rest || *rest == '/' || rest[-1] == '/')
            && (!deepest || strlen(setting->name) > strlen(deepest->name)))
            deepest = setting;
    }
    return deepest ? deepest->value : NULL;
}

/* The first node of a host list: "r7i3n1" for "r7i[3-5]n[1,4],gpu2". */
static const char *first_node(struct arena *arena, const char *nodes)
{
    struct buf name = { .arena = arena };

    for (const char *c = text_or(nodes, ""); *c && *c != ',';) {
        if (*c == '[') {
            buf_add(&name, c + 1, strspn(c + 1, DIGITS));
            c += strcspn(c, "]");
            c += *c != '\0';
        } else {
            buf_add(&name, c++, 1);
        }
    }
    return buf_text(&name);
}

static bool is_in_partition(struct arena *arena, const struct offer *offer,
                            const struct scheduler_record *run)
{
    return !offer->partition
           || texts_have(text_words(arena, offer->partition, ",@"), text_or(run->partition, ""));
}

/* The GPU model of the run's partition, if all of the partition's offers agree on one. This is for
 * sites whose nodes do not say what their GPUs are. */
static const char *only_model(struct arena *arena, struct offers offers,
                              const struct scheduler_record *run)
{
    struct texts models = { 0 };

    FOR_EACH (offer, offers)
        if (offer->gpu && is_in_partition(arena, offer, run))
            texts_add_once(arena, &models, offer->gpu);
    return models.count == 1 ? models.items[0] : NULL;
}

/* Slurm's records count hardware threads, though a site such as Jean Zay sells cores. */
static bool counts_cores(struct arena *arena, struct offers offers,
                         const struct scheduler_record *run)
{
    FOR_EACH (offer, offers)
        if (is_in_partition(arena, offer, run)
            && texts_have(offer->options, "--hint=nomultithread"))
            return true;
    return false;
}

static bool has_uncounted_gpus(struct arena *arena, struct offers offers,
                               const struct scheduler_record *run)
{
    FOR_EACH (offer, offers)
        if (offer->gpus_per_node && is_in_partition(arena, offer, run))
            return true;
    return false;
}

void direct_complete(struct arena *arena, const struct profile *profile, struct node_infos nodes,
                     struct scheduler_record *run)
{
    const char *first = first_node(arena, run->nodes);
    struct node_info found = { 0 };

    FOR_EACH (node, nodes)
        if (text_equal(node->name, first) && !found.gpu_model)
            found = *node;
    const struct qos *qos = qos_named(profile->qos, run->qos);

    run->surcharge = qos ? qos->surcharge : 0;
    run->counts_gpus |= profile->counts_gpus && !has_uncounted_gpus(arena, profile->offers, run);
    run->member = member_at(profile->folders, run->folder);
    if (run->resources.gpus > 0 && !run->gpu_model)
        run->gpu_model = text_or(found.gpu_model, only_model(arena, profile->offers, run));
    if (found.threads > 1 && counts_cores(arena, profile->offers, run))
        run->resources.cpus = DIVIDE_UP(run->resources.cpus, found.threads);
}
