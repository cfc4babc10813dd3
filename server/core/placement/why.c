#include "core/placement/why.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/cause.h"
#include "core/placement/inputs.h"
#include "core/placement/rank.h"

/* Parts of the pending reasons of Slurm, PBS Pro and Moab, in plain words. The first match counts,
 * so the more specific come first. */
static const struct {
    const char *part, *meaning;
} meanings[] = {
    { "PerUser", "your other jobs there use up the site's limit for one user" },
    { "per-user limit", "your other jobs there use up the site's limit for one user" },
    { "Minutes", "the site says that the account has run out of time" },
    { "Grp", "the group's jobs there use up the site's limit" },
    { "PerAccount", "the group's jobs there use up the site's limit" },
    { "MaxJobs", "you have as many jobs running there as the site allows" },
    { "Priority", "other jobs are ahead of it" },
    { "Resources", "it is next, and waits for nodes to come free" },
    { "Insufficient amount", "it waits for nodes to come free" },
    { "Not enough free", "it waits for nodes to come free" },
    { "aintenance", "it would not end before a maintenance; a shorter --time may" },
    { "ReqNodeNotAvail", "its nodes are down or reserved; a shorter --time may fit before that" },
    { "DOWN, DRAINED", "its nodes are down, or kept for other jobs" },
    { "Reservation", "its nodes are reserved" },
    { "Held", "someone has put it on hold there" },
    { "BeginTime", "the scheduler lets it start only after a pause" },
    { "PartitionDown", "the partition is closed" },
    { "PartitionInactive", "the partition is closed" },
};

static const char *meaning_of(const struct attempt *attempt)
{
    if (!attempt->online)
        return "its agent is offline, so nothing new is known";
    if (attempt->arrived)
        return "it has its nodes, and is about to start";
    if (attempt->stage == STAGE_ASSIGNED)
        return text_or(attempt->reason, "its agent is handing it to the scheduler");
    for (size_t i = 0; i < COUNT(meanings) && attempt->reason; i++)
        if (strstr(attempt->reason, meanings[i].part))
            return meanings[i].meaning;
    return "it is in the queue";
}

static bool is_waiting(const struct attempt *attempt)
{
    return attempt->stage <= STAGE_QUEUED && attempt->want == WANT_RUN;
}

static const char *why_not_there(struct arena *arena, const struct job_set *set,
                                 const struct choice *choice)
{
    const struct choice_view *view = &choice->view;
    const char *more = "it has enough queue entries elsewhere (see --race)";

    if (view->availability > AVAILABILITY_QUEUE || !choice->agent)
        return view->reason;
    if (!is_ready(choice->readiness))
        more = "another cluster is expected to be ready sooner";
    FOR_EACH (attempt, set->attempts)
        if (attempt_is_pending(attempt) && attempt->exclusive && set->policy.race != 1)
            more = text_format(arena, "%s does not allow racing", attempt->cluster);
    if (readiness_bytes_to_send(set, choice->readiness) > RACING_BYTES)
        more = "too much of its files would have to be sent";
    if (!choice->agent->survey.races)
        more = "this site does not allow racing";
    if (set->at_once && job_set_seatable(set) == 0)
        more = "the group runs as many at once as it may";
    return text_format(arena, "%s; not queued here: %s", view->reason, more);
}

/* What the set waits for on the cluster of BEST. That is the state of the set's oldest queue entry
 * there, or else the reason why the set is not queued there. */
static struct wait_view wait_on(struct arena *arena, const struct job_set *set,
                                struct choices choices, const struct choice *best)
{
    struct wait_view wait = { best->view.cluster, best->view.offer.name, best->view.availability,
                              .reason = why_not_there(arena, set, best) };
    const struct attempt *first = NULL;
    int64_t entries = 0;

    FOR_EACH (attempt, set->attempts)
        if (is_waiting(attempt) && text_equal(attempt->cluster, wait.cluster) && entries++ == 0)
            first = attempt;
    if (!first)
        return wait;
    wait = (struct wait_view){
        first->cluster,     first->offer.name,
        AVAILABILITY_QUEUE, !text_equal(first->cause, WAITS_AS_UNREADY),
        meaning_of(first),  first->stage == STAGE_ASSIGNED ? NULL : first->reason,
        first->scheduler_id
    };
    FOR_EACH (choice, choices)
        if (choice_has(choice, first) && choice->view.availability == AVAILABILITY_QUEUE)
            wait.reason = text_format(arena, "%s (%s)", wait.reason, choice->view.reason);
    if (entries > 1)
        wait.reason =
            text_format(arena, "%" PRId64 " queue entries; the first: %s", entries, wait.reason);
    return wait;
}

/* Advice comes from ranking the offers again, with one part of the request changed. */

struct advice_search {
    struct arena *arena;
    const struct lab *lab;
    struct choices as_asked;
    struct texts advice;
};

/* Adds advice, and returns true, if CHANGED could start now or queue on a cluster where the real
 * request cannot. */
static bool suggest(struct advice_search *search, const struct job_set *changed, const char *change)
{
    struct choices choices = placement_rank(search->arena, search->lab, changed);

    FOR_EACH (choice, choices) {
        const struct choice_view *view = &choice->view;
        bool is_new = view->availability <= AVAILABILITY_QUEUE;

        FOR_EACH (old, search->as_asked)
            is_new &= !text_equal(old->view.cluster, view->cluster)
                      || old->view.availability > view->availability;
        if (!is_new)
            continue;
        LIST_ADD(search->arena, search->advice,
                 text_format(search->arena, "%s, it could %s on %s%s.", change,
                             view->availability == AVAILABILITY_NOW ? "start now" : "also queue",
                             view->cluster,
                             view->offer.gpu && view->shape.gpus
                                 ? text_format(search->arena, " (%s)", view->offer.gpu)
                                 : ""));
        return true;
    }
    return false;
}

static const char *format_mib(struct arena *arena, int64_t mib)
{
    return format_bytes(arena, mib * MIB);
}

static void suggest_less(struct advice_search *search, const struct job_set *set)
{
    struct job_set changed;
    const struct {
        const char *option;
        int64_t *value, least;
        const char *(*format)(struct arena *, int64_t);
        int64_t factor;
    } options[] = {
        { "--gpus", &changed.resources.gpus, MAX(1, set->resources.nodes), format_integer },
        { "--cpus", &changed.resources.cpus, 1, format_integer },
        { "--mem", &changed.resources.mem_mib, KIB, format_mib,
          lines_memory_factor(&set->needs.lines, &set->resources) },
        { "--time", &changed.resources.time_s, 600, format_duration },
    };

    for (size_t i = 0; i < COUNT(options); i++) {
        changed = *set;
        while ((*options[i].value /= 2) >= options[i].least)
            if (suggest(
                    search, &changed,
                    text_format(search->arena, "With %s %s", options[i].option,
                                options[i].format(search->arena,
                                                  *options[i].value / MAX(1, options[i].factor)))))
                break;
    }
}

static struct texts advise(struct arena *arena, const struct lab *lab, const struct job_set *set,
                           struct choices as_asked)
{
    struct advice_search search = { arena, lab, as_asked };
    struct job_set any_model = *set, any_memory = *set, anywhere = *set, moved = *set;

    any_model.resources.gpu_models = (struct texts){ 0 };
    any_memory.resources.gpu_mem_gb = 0;
    anywhere.clusters = (struct texts){ 0 };
    anywhere.needs.offer = NULL;
    suggest(&search, &any_model, "With --gpu any");
    suggest(&search, &any_memory, "With less --gpu-mem");
    suggest(&search, &anywhere,
            set->needs.offer ? "With --cluster any --offer any" : "With --cluster any");
    moved.policy.move = true;
    suggest(&search, &moved, "With --move");
    suggest_less(&search, set);

    FOR_EACH (agent, lab->agents)
        FOR_EACH (choice, as_asked)
            if (choice->agent == agent && !agent->online
                && choice->view.availability == AVAILABILITY_WAIT)
                texts_add_once(arena, &search.advice,
                               text_format(arena, "Start the agent on %s with `berth-agent start`.",
                                           agent->cluster));
    if (search.advice.count == 0 && as_asked.count > 0
        && as_asked.items[0].view.availability == AVAILABILITY_QUEUE)
        LIST_ADD(arena, search.advice,
                 "No smaller request has room now. A shorter --time lets a scheduler fit it into "
                 "a gap.");
    return search.advice;
}

/* "failed on yen: exit status 3" */
static const char *outcome_of(struct arena *arena, const struct job *job)
{
    static const char *const verbs[] = {
        [JOB_RUNNING] = "is running", [JOB_SUCCEEDED] = "succeeded",     [JOB_FAILED] = "failed",
        [JOB_TIMEOUT] = "timed out",  [JOB_CANCELLED] = "was cancelled", [JOB_LOST] = "was lost",
    };
    const char *reason = text_or(cause_in_words(job->reason), job->reason);
    struct buf text = { .arena = arena };

    buf_printf(&text, "%s", verbs[job->state]);
    if (job->started_at && job->cluster)
        buf_printf(&text, " on %s", job->cluster);
    else if (job->state != JOB_LOST)
        buf_printf(&text, " before it started");
    if (job->state == JOB_CANCELLED && job->cancelled_by)
        buf_printf(&text, ", by %s", job->cancelled_by);
    else if (reason)
        buf_printf(&text, ": %s", reason);
    return buf_text(&text);
}

/* What a job that has not started waits for, given what it waits for on each cluster. */
static const char *wait_of(struct arena *arena, const struct job_set *set, const struct job *job,
                           const struct why_view *why)
{
    const char *reason = text_or(job->reason, job->pooled && !job->permit ? set->reason : NULL);
    const struct wait_view *queue = NULL;
    struct texts queues = { 0 };

    FOR_EACH (wait, why->clusters) {
        if (wait->queued) {
            LIST_ADD(arena, queues, wait->cluster);
            queue = wait;
        }
    }
    if (queues.count > 1)
        return text_format(arena, "is queued on %s, and runs where its turn comes first",
                           texts_join(arena, queues, " and "));
    if (queue)
        return text_format(arena, "is queued on %s: %s", queue->cluster, queue->reason);
    return text_format(arena, "%s: %s",
                       job->permit ? "is not in a queue yet" : "waits at the server",
                       text_or(reason, "its turn has not come"));
}

struct why_view why_explain(struct arena *arena, const struct lab *lab, const struct job_set *set,
                            const struct job *job)
{
    struct why_view why = { 0 };

    if (job->state < JOB_RUNNING && !set->blocked) {
        struct choices choices = placement_rank(arena, lab, set);
        struct texts seen = { 0 };

        FOR_EACH (choice, choices) {
            if (texts_have(seen, choice->view.cluster))
                continue;
            LIST_ADD(arena, seen, choice->view.cluster);
            LIST_ADD(arena, why.clusters, wait_on(arena, set, choices, choice));
        }
        why.advice = advise(arena, lab, set, choices);
    }
    why.summary = text_format(arena, "Job %" PRId64 " %s.", job->id,
                              job->state < JOB_RUNNING ? wait_of(arena, set, job, &why)
                                                       : outcome_of(arena, job));
    return why;
}
