#include "daemon/service_job.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "berth/base/backoff.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/registry.h"
#include "daemon/autostart.h"
#include "daemon/daemon.h"
#include "daemon/saved_env.h"
#include "profile/load.h"
#include "scheduler/scheduler.h"

#define TICKET_LENGTH 16
#define SHORT_LIFE_MS (600 * SECOND_MS)

/* So many short-lived jobs in a row show a fault that a new job does not cure. */
#define MOST_SHORT_LIVES 5

/* The contents of service/job.json. */
struct service_job {
    const char *ticket, *program;
    struct offer offer;
    int64_t time_s;
    int64_t started_at, short_lives; /* the last job's start; short-lived jobs in a row */
};

#define RECORD struct service_job
static const struct schema service_job_schema =
    SCHEMA(FIELD(ticket), FIELD(program), RECORD_FIELD(offer, offer_schema), FIELD(time_s),
           FIELD(started_at), FIELD(short_lives));
#undef RECORD

static const char *job_path(struct arena *arena, const struct agent *agent)
{
    return agent_path(arena, agent, "service/job.json");
}

bool service_job_exists(struct arena *arena, const struct agent *agent)
{
    return file_exists(job_path(arena, agent));
}

/* How well an offer suits the service job; 0 if it cannot be used. An offer without GPUs is best,
 * and among those one with network. An offer where the job would be pre-empted or would not start
 * is taken only if the user named its PARTITION. */
static int score_of(const struct offer *offer, const char *partition)
{
    bool is_unfit = offer->gpu || offer->preemptible || offer->rules.is_root_only
                    || offer->rules.needs_reservation
                    || (offer->needs_account && !offer->account && !offer->default_account);

    if (offer->prepare == PREPARES_ON_LOGIN
        || (partition ? !text_equal(offer->partition, partition) : is_unfit))
        return 0;
    return is_unfit ? 1 : offer->prepare ? 3 : 2;
}

/* The best offer, with only the account and the QoS that a job of one core can use. */
static struct offer choose_offer(struct arena *arena, const struct profile *profile,
                                 const char *partition)
{
    struct offer chosen = { "service", partition, .account = profile->account };
    const struct shape one_core = { .nodes = 1, .tasks = 1 };
    struct qos_list usable = { 0 };
    int best = 0;

    FOR_EACH (offer, profile->offers) {
        chosen = score_of(offer, partition) > best ? *offer : chosen;
        best = MAX(best, score_of(offer, partition));
    }
    const char *payer = text_or(chosen.account, chosen.default_account);

    FOR_EACH (qos, chosen.qos)
        if (qos_is_allowed(qos, payer, false, chosen.preemptible) && qos_fits(qos, &one_core))
            LIST_ADD(arena, usable, *qos);
    chosen.qos = usable;
    chosen.account = chosen.needs_account ? payer : chosen.account;
    chosen.gpu = chosen.gres = NULL;
    return chosen;
}

static int plan(struct arena *arena, const struct autostart *autostart, struct service_job *job,
                struct error *err)
{
    struct offer offer = choose_offer(arena, &autostart->agent->profile, autostart->partition);
    int64_t time_s = offer.max_time_s ? MIN(offer.max_time_s, DAY_S) : DAY_S;

    if (offer.qos.count > 0 && offer.qos.items[0].max_time_s)
        time_s = MIN(time_s, offer.qos.items[0].max_time_s);
    *job = (struct service_job){ random_hex(arena, TICKET_LENGTH), autostart->program, offer,
                                 autostart->time_s ? autostart->time_s : time_s };
    job->offer.options = (struct texts){ 0 };
    texts_add_all(arena, &job->offer.options, offer.options);
    texts_add_all(arena, &job->offer.options, autostart->options);
    return offer_check(&job->offer, err);
}

static int write_script(struct arena *arena, const struct agent *agent,
                        const struct service_job *job, const char *after, const char **script,
                        struct error *err)
{
    struct shape shape = { .nodes = 1, .tasks = 1, .time_s = job->time_s };
    struct batch batch = { agent->profile.scheduler, .attempt_id = registry_name(arena, agent->dir),
                           .spec = &(struct spec){ 0 }, .offer = &job->offer, .shape = &shape };

    FOR_EACH (qos, job->offer.qos)
        if (!shape.site_options.qos && qos_fits(qos, &shape))
            shape.site_options.qos = qos->name;
    return batch_render_service(arena, &batch, after, agent_path(arena, agent, AGENT_LOG),
                                TEXTS(job->program, "serve-job", "--dir", agent->dir, job->ticket),
                                script, err);
}

/* Submits a job with a new ticket, which makes any job that was queued before do nothing. AFTER is
 * the id of the job that it waits for, or NULL. */
static int submit(struct arena *arena, const struct agent *agent, struct service_job *job,
                  const char *after, struct error *err)
{
    struct launch launch = { .folder = agent_path(arena, agent, "service"),
                             .batch_path = agent_path(arena, agent, "service/batch"),
                             .offer = &job->offer };
    struct service_job next = *job;
    const char *script, *id;

    next.ticket = random_hex(arena, TICKET_LENGTH);
    if (write_script(arena, agent, &next, after, &script, err) < 0
        || folder_make(arena, path_join(arena, launch.folder, "work"), 0700, err) < 0
        || file_write(launch.batch_path, bytes_of(script), 0700, err) < 0
        || file_save(arena, job_path(arena, agent), &service_job_schema, &next, err) < 0)
        return -1;
    *job = next;
    if (agent->scheduler->submit(arena, agent, &launch, &id, err) < 0)
        return -1;
    log_line("The agent's %sjob is %s, for %s.", after ? "next " : "", id,
             format_duration(arena, job->time_s));
    return 0;
}

int service_job_end(struct arena *arena, const struct agent *agent, struct error *err)
{
    const char *name = registry_name(arena, agent->dir);

    if (!service_job_exists(arena, agent))
        return 0;
    if (unlink(job_path(arena, agent)) < 0)
        return fail_errno(err, "cannot remove %s", job_path(arena, agent));
    if (agent->scheduler->cancel(arena, agent, name, err) < 0)
        return fail_within(
            err,
            "its jobs will not be renewed, but you must cancel those named " BATCH_NAME_PREFIX
            "%s yourself",
            name);
    return 1;
}

static int render(struct arena *arena, const struct autostart *autostart, const char **text,
                  struct error *err)
{
    struct service_job job;

    if (plan(arena, autostart, &job, err) < 0)
        return -1;
    return write_script(arena, autostart->agent, &job, NULL, text, err);
}

static int add(struct arena *arena, const struct autostart *autostart, const char *text,
               struct error *err)
{
    const struct agent *agent = autostart->agent;
    struct service_job job;

    if (plan(arena, autostart, &job, err) < 0 || service_job_end(arena, agent, err) < 0)
        return -1;
    if (submit(arena, agent, &job, NULL, err) == 0)
        return 0;
    unlink(job_path(arena, agent));
    return -1;
}

static int remove_jobs(struct arena *arena, const struct autostart *autostart, struct error *err)
{
    return service_job_end(arena, autostart->agent, err);
}

const struct autostart_method job_autostart = { "job", render, add, remove_jobs };

/* Loads service/job.json. Returns 1 if TICKET is the ticket in that file, and 0 if it is not. */
static int load_job(struct arena *arena, const struct agent *agent, const char *ticket,
                    struct service_job *job, struct error *err)
{
    /* Opening the folder makes an NFS client drop its cached copy of the old file. */
    if (file_open(arena, agent_path(arena, agent, "service"), O_RDONLY, 0, err) < 0
        || file_load(arena, job_path(arena, agent), &service_job_schema, job, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    return job->program && text_equal(job->ticket, ticket);
}

/* Retries the submission of the next job for as long as this job lasts. It runs in a forked child,
 * since the parent is about to become the agent, and the child goes on in this program. */
static _Noreturn void keep_trying(const struct agent *agent, struct service_job job, const char *id,
                                  struct arena *arena, struct error *err)
{
    struct backoff backoff = { 2 * SECOND_MS, HOUR_MS / 2 };
    struct error last = { 0 };
    struct service_job saved;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    do {
        log_change("queueing the agent's next job", &last, err);
        clock_sleep(backoff_next(&backoff));
    } while (load_job(arena, agent, job.ticket, &saved, err) != 0
             && submit(arena, agent, &job, id, err) < 0);
    _exit(EXIT_SUCCESS);
}

static void renew(struct arena *arena, const struct agent *agent, struct service_job job,
                  const char *id)
{
    int64_t life_ms = clock_now() - job.started_at;
    struct error err;

    job.short_lives =
        life_ms < MIN(SHORT_LIFE_MS, job.time_s * SECOND_MS / 2) ? job.short_lives + 1 : 0;
    job.started_at = clock_now();
    if (job.short_lives >= MOST_SHORT_LIVES) {
        log_event(LOG_ERROR, NO_FIELDS,
                  "the agent's last %d jobs ended at once, so this is the last; mend the cause "
                  "above, and run `berth-agent autostart job` again",
                  MOST_SHORT_LIVES);
        unlink(job_path(arena, agent));
    } else if (submit(arena, agent, &job, id, &err) < 0 && fork() == 0) {
        keep_trying(agent, job, id, arena, &err);
    }
}

int service_job_run(struct arena *arena, const char *dir, const char *ticket, const char *id,
                    struct error *err)
{
    struct agent agent;
    struct service_job job;

    log_as_records();
    if (!is_site_word(id))
        return fail(err, ERROR_USAGE, "this command is for the agent's own job");
    if (daemon_open(arena, dir, &agent, err) < 0 || saved_env_restore(arena, &agent, err) < 0
        || agent_load_profile(arena, &agent, err) < 0)
        return -1;
    int is_mine = load_job(arena, &agent, ticket, &job, err);

    if (is_mine == 0)
        log_line("the agent's job %s is no longer wanted", id);
    if (is_mine <= 0)
        return is_mine;
    renew(arena, &agent, job, id);
    /* An exec, not process_start(): the agent must be this very process, so that it gets the
     * scheduler's signals and the job lasts as long as the agent does. */
    execl(process_self(arena), job.program, "run", "--dir", agent.dir, (char *)NULL);
    return fail_errno(err, "cannot run %s", job.program);
}
