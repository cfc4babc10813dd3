#include "scheduler/pbs/direct.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "scheduler/direct.h"
#include "scheduler/pbs/jobs.h"

/* From "Fri Dec 25 04:51:49 2026". 0 if the job has no such attribute. */
static int64_t moment_of(struct arena *arena, const struct stanza *job, const char *key)
{
    struct tm utc = { 0 };

    if (!strptime(stanza_text(arena, job, key), "%a %b %d %H:%M:%S %Y", &utc))
        return 0;
    return timegm(&utc) * SECOND_MS;
}

/* Of "wn59/0+wn59/1+wn60/0-7". */
static struct texts hosts_of(struct arena *arena, const struct stanza *job)
{
    struct texts slots = text_words(arena, stanza_text(arena, job, "exec_host"), "+");
    struct texts hosts = { 0 };

    FOR_EACH (slot, slots)
        texts_add_once(arena, &hosts, text_until(arena, *slot, "/"));
    return hosts;
}

/* A comma parts the variables, unless a backslash comes before it. */
static const char *folder_of(struct arena *arena, const struct stanza *job)
{
    const char *variables = text_format(arena, ",%s", stanza_text(arena, job, "Variable_List"));
    struct buf folder = { .arena = arena };

    for (const char *c = pbs_past(variables, ",PBS_O_WORKDIR="); *c && *c != ','; c++) {
        c += *c == '\\' && c[1];
        buf_add(&folder, c, 1);
    }
    return buf_text(&folder);
}

static struct resources resources_of(struct arena *arena, const struct flavour *flavour,
                                     const struct stanza *job, struct texts hosts)
{
    struct pbs_job request = { 0 };

    flavour->read_request(arena, job, &request);
    return (struct resources){
        .nodes = (int64_t)hosts.count,
        .cpus = request.cpus,
        .gpus = request.gpus,
        .mem_mib = stanza_mib(arena, job, "Resource_List.mem"),
        .time_s = stanza_seconds(arena, job, "Resource_List.walltime"),
    };
}

/* PBS Pro ends a job whose dependency has failed, but not as one that somebody deleted. */
static enum start_obstacle obstacle_of(struct arena *arena, const struct flavour *flavour,
                                       const struct stanza *job, const struct sighting *sighting)
{
    if (sighting->state == SIGHTED_HOPELESS)
        return OBSTACLE_REQUEST;
    return flavour->has_history && sighting->state == SIGHTED_CANCELLED
                   && *stanza_text(arena, job, "depend") && !*stanza_text(arena, job, "exec_host")
                   && !flavour->was_deleted(arena, job, 0)
               ? OBSTACLE_DEPENDENCY
               : OBSTACLE_NONE;
}

/* TORQUE removes a job whose dependency has failed at once. */
static void note_job(struct arena *arena, const struct flavour *flavour, const struct stanza *job,
                     const struct direct_run *run, const struct sighting *sighting,
                     struct direct_runs *runs)
{
    direct_note_job(arena, runs,
                    (struct direct_job){
                        .id = run->id,
                        .name = run->name,
                        .folder = run->folder,
                        .is_range = strstr(run->id, "[]"),
                        .obstacle = obstacle_of(arena, flavour, job, sighting),
                        .may_be_dropped = !flavour->has_history
                                          && sighting->state == SIGHTED_PENDING
                                          && strstr(stanza_text(arena, job, "depend"), "after"),
                        .submitted_at = run->submitted_at,
                        .started_at = run->started_at,
                    },
                    sighting);
}

/* Whether JOB is an array as a whole, and its tasks are among the JOBS too. */
static bool has_tasks(struct stanzas jobs, const struct stanza *job)
{
    const char *mark = strstr(job->name, "[]");

    if (!mark)
        return false;
    FOR_EACH (other, jobs)
        if (other != job && strncmp(other->name, job->name, mark - job->name + 1) == 0)
            return true;
    return false;
}

static void add_run(struct arena *arena, const struct flavour *flavour, struct stanzas jobs,
                    const struct stanza *job, struct direct_runs *runs)
{
    struct sighting sighting = { .state = SIGHTED_ACTIVE, .exit_code = NONE };
    int64_t starts = stanza_count(arena, job, flavour->start_count);
    struct texts hosts = hosts_of(arena, job);
    struct direct_run run = {
        .id = text_until(arena, job->name, ":@"),
        .submitted_at = moment_of(arena, job, "ctime"),
        .number = MAX(starts, 1) - 1,
        .restarted = starts > 1,
        .name = stanza_text(arena, job, "Job_Name"),
        .account = stanza_text(arena, job, "Account_Name"),
        .partition = stanza_text(arena, job, "queue"),
        .folder = folder_of(arena, job),
        .nodes = texts_join(arena, hosts, ","),
        .resources = resources_of(arena, flavour, job, hosts),
        .started_at = hosts.count > 0 ? moment_of(arena, job, flavour->start_time) : 0,
        .elapsed_s = stanza_seconds(arena, job, "resources_used.walltime"),
    };

    pbs_read_state(arena, flavour, job, &sighting);
    if (!has_tasks(jobs, job))
        note_job(arena, flavour, job, &run, &sighting, runs);

    /* An array as a whole holds no nodes, and a task without any shows the array's attributes. */
    if (strchr(run.id, '[') && hosts.count == 0)
        return;
    run.interrupted = starts > 0 && sighting.state < SIGHTED_ACTIVE; /* it waits to be rerun */
    if (sighting_has_ended(&sighting)) {
        run.ended_at = moment_of(arena, job, flavour->end_time);
        run.ended_at = run.ended_at ? run.ended_at : moment_of(arena, job, "mtime");
    }
    direct_add(arena, runs, run, &sighting);
}

/* By "33[2]": a job can be listed with and without its server. */
static int compare_jobs(const void *a, const void *b)
{
    const char *x = ((const struct stanza *)a)->name, *y = ((const struct stanza *)b)->name;
    size_t x_length = strcspn(x, "."), y_length = strcspn(y, ".");

    return x_length == y_length ? strncmp(x, y, x_length) : x_length < y_length ? -1 : 1;
}

void pbs_read_direct(struct arena *arena, const struct flavour *flavour, struct stanzas jobs,
                     struct texts ids, struct direct_runs *runs)
{
    struct texts numbers = { 0 };
    struct stanzas own = { 0 };

    FOR_EACH (id, ids)
        LIST_ADD(arena, numbers, text_until(arena, *id, ".["));
    FOR_EACH (job, jobs)
        if (pbs_is_id(job->name) && texts_have(numbers, text_until(arena, job->name, ".[")))
            LIST_ADD(arena, own, *job);
    if (own.count > 1)
        qsort(own.items, own.count, sizeof *own.items, compare_jobs);

    /* Another user's variables can pose as a job, so one that is listed twice is not believed. */
    FOR_EACH (job, own)
        if ((job == own.items || compare_jobs(job - 1, job) != 0)
            && (job == LIST_LAST(own) || compare_jobs(job, job + 1) != 0))
            add_run(arena, flavour, own, job, runs);
}

void pbs_read_hosts(struct arena *arena, const struct flavour *flavour, const char *output,
                    struct hosts *hosts)
{
    struct stanzas nodes = stanzas_read(arena, output, "");

    FOR_EACH (stanza, nodes) {
        const char *host = stanza_text(arena, stanza, "resources_available.host"); /* of a vnode */
        struct pbs_node node = { 0 };

        flavour->read_node(arena, stanza, &(struct pbs_server){ 0 }, &node);
        LIST_ADD(arena, *hosts, { *host ? host : stanza->name, node.gpu.model });
    }
}
