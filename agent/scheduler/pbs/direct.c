#include "scheduler/pbs/direct.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "scheduler/direct.h"
#include "scheduler/pbs/jobs.h"
#include "scheduler/pbs/reach.h"

/* From "Fri Dec 25 04:51:49 2026". 0 if the job has no such attribute. */
static int64_t time_of(struct arena *arena, const struct stanza *job, const char *key)
{
    struct tm utc = { 0 };

    if (!strptime(stanza_text(arena, job, key), "%a %b %d %H:%M:%S %Y", &utc))
        return 0;
    return timegm(&utc) * SECOND_MS;
}

/* The job's PBS_O_WORKDIR. In Variable_List a comma separates variables, unless it follows a
 * backslash. */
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

bool pbs_any_exclusive(struct arena *arena, const struct pbs_variant *variant, struct stanzas jobs)
{
    FOR_EACH (job, jobs) {
        struct pbs_grant grant = variant->read_grant(arena, job);

        if (grant.extent != GRANT_SHARED && grant.nodes.count > 0)
            return true;
    }
    return false;
}

/* The total size of the nodes that a job had exclusively. */
static struct nodes exclusive_size(struct arena *arena, const struct pbs_server *server,
                                   const struct pbs_grant *grant)
{
    struct node_set granted = node_set_empty(arena, server);
    bool by_host = grant->extent == GRANT_WHOLE_HOSTS;
    const struct pbs_node *all = server->nodes.items;
    struct nodes size = { 0 };

    FOR_EACH (name, grant->nodes) {
        int64_t index = name_map_get(server->node_by_name, *name);

        if (index != NONE)
            node_set_add(granted, by_host ? all[index].first_of_host : (size_t)index);
    }
    for (size_t i = 0; i < server->nodes.count; i++)
        if (node_set_has(granted, by_host ? all[i].first_of_host : i))
            pbs_add_size(&size, &all[i].size);
    return size;
}

/* Each resource is the largest of the request, the grant and the exclusive nodes' size. The grant
 * omits resources that the scheduler does not allocate, and a node may have been removed since. */
static struct resources resources_of(struct arena *arena, const struct pbs_server *server,
                                     const struct stanza *job, struct texts hosts)
{
    struct arena scratch = { 0 };
    struct pbs_grant grant = server->variant->read_grant(&scratch, job);
    struct nodes whole = grant.extent == GRANT_SHARED ? (struct nodes){ 0 }
                                                      : exclusive_size(&scratch, server, &grant);
    int64_t asked_mib = stanza_mib(arena, job, "Resource_List.mem");
    struct pbs_request request = { 0 };

    server->variant->read_request(&scratch, job, &request);
    arena_free(&scratch);
    return (struct resources){
        .nodes = (int64_t)hosts.count,
        .cpus = MAX(request.cpus, MAX(grant.size.cpus, whole.cpus)),
        .gpus = MAX(request.gpus, MAX(grant.size.gpus, whole.gpus)),
        .mem_mib = MAX(asked_mib, MAX(grant.size.mem_mib, whole.mem_mib)),
        .time_s = stanza_seconds(arena, job, "Resource_List.walltime"),
    };
}

/* PBS Pro ends a job whose dependency has failed. Its record looks cancelled, but without the
 * substate of a qdel. */
static enum start_obstacle obstacle_of(struct arena *arena, const struct pbs_variant *variant,
                                       const struct stanza *job, const struct scheduler_job *listed)
{
    if (listed->state == LISTED_HOPELESS)
        return OBSTACLE_REQUEST;
    return variant->has_history && listed->state == LISTED_CANCELLED
                   && *stanza_text(arena, job, "depend") && !*stanza_text(arena, job, "exec_host")
                   && !variant->was_deleted(arena, job, 0)
               ? OBSTACLE_DEPENDENCY
               : OBSTACLE_NONE;
}

/* Sets may_be_dropped on TORQUE, which removes a job without a record when its dependency fails. */
static void note_job(struct arena *arena, const struct pbs_variant *variant,
                     const struct stanza *job, const struct scheduler_record *run,
                     const struct scheduler_job *listed, struct scheduler_records *runs)
{
    direct_note_job(arena, runs,
                    (struct direct_job){
                        .id = run->id,
                        .name = run->name,
                        .folder = run->folder,
                        .is_range = strstr(run->id, "[]"),
                        .obstacle = obstacle_of(arena, variant, job, listed),
                        .may_be_dropped = !variant->has_history && listed->state == LISTED_PENDING
                                          && strstr(stanza_text(arena, job, "depend"), "after"),
                        .submitted_at = run->submitted_at,
                        .started_at = run->started_at,
                    },
                    listed);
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

static void add_run(struct arena *arena, const struct pbs_server *server, struct stanzas jobs,
                    const struct stanza *job, struct scheduler_records *runs)
{
    const struct pbs_variant *variant = server->variant;
    struct scheduler_job listed = { .state = LISTED_ACTIVE, .exit_code = NONE };
    int64_t starts = stanza_count(arena, job, variant->start_count);
    struct texts hosts = pbs_hosts_of(arena, job);
    struct scheduler_record run = {
        .id = text_until(arena, job->name, ":@"),
        .submitted_at = time_of(arena, job, "ctime"),
        .number = MAX(starts, 1) - 1,
        .restarted = starts > 1,
        .name = stanza_text(arena, job, "Job_Name"),
        .account = stanza_text(arena, job, "Account_Name"),
        .partition = stanza_text(arena, job, "queue"),
        .folder = folder_of(arena, job),
        .nodes = texts_join(arena, hosts, ","),
        .resources = resources_of(arena, server, job, hosts),
        .counts_gpus = true,
        .started_at = hosts.count > 0 ? time_of(arena, job, variant->start_time) : 0,
        .elapsed_s = stanza_seconds(arena, job, "resources_used.walltime"),
    };

    pbs_read_state(arena, variant, job, &listed);
    if (!has_tasks(jobs, job))
        note_job(arena, variant, job, &run, &listed, runs);

    /* An array as a whole has no nodes, and a task without nodes only shows the array's
     * attributes. */
    if (strchr(run.id, '[') && hosts.count == 0)
        return;
    run.interrupted = starts > 0 && listed.state < LISTED_ACTIVE; /* it waits to be rerun */
    if (scheduler_job_has_ended(&listed)) {
        run.is_recorded = true;
        run.ended_at = time_of(arena, job, variant->end_time);
        run.ended_at = run.ended_at ? run.ended_at : time_of(arena, job, "mtime");
    }
    direct_add(arena, runs, run, &listed);
}

/* Compares only the part of the ids before the server, such as "33[2]": one job can be listed with
 * and without its server. */
static int compare_jobs(const void *a, const void *b)
{
    const char *x = ((const struct stanza *)a)->name, *y = ((const struct stanza *)b)->name;
    size_t x_length = strcspn(x, "."), y_length = strcspn(y, ".");

    return x_length == y_length ? strncmp(x, y, x_length) : x_length < y_length ? -1 : 1;
}

void pbs_read_direct(struct arena *arena, const struct pbs_server *server, struct stanzas jobs,
                     struct texts ids, struct scheduler_records *runs)
{
    struct name_map numbers = pbs_numbers(arena, ids);
    struct stanzas own = { 0 };

    FOR_EACH (job, jobs)
        if (pbs_is_id(job->name) && pbs_has_number(arena, numbers, job->name))
            LIST_ADD(arena, own, *job);
    if (own.count > 1)
        qsort(own.items, own.count, sizeof *own.items, compare_jobs);

    /* Another user can forge a job's record through a variable with newlines in it. So a job that
     * is listed twice is ignored. */
    FOR_EACH (job, own)
        if ((job == own.items || compare_jobs(job - 1, job) != 0)
            && (job == LIST_LAST(own) || compare_jobs(job, job + 1) != 0))
            add_run(arena, server, own, job, runs);
}

void pbs_read_node_infos(struct arena *arena, const struct pbs_server *server,
                         struct node_infos *nodes)
{
    FOR_EACH (node, server->nodes)
        LIST_ADD(arena, *nodes,
                 { text_copy(arena, node->host), text_copy(arena, node->gpu.model) });
}
