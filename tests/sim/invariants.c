/* What must be true in every schedule, checked against what really happened on the clusters. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "world.h"

static void require(bool is_true, const char *violation)
{
    if (is_true)
        return;
    printf("seed %" PRId64 ": %s\n", world.seed, violation);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

static struct cluster *cluster_of(const struct attempt *attempt)
{
    return &world.clusters[attempt->agent_id - 1];
}

void check_submit(struct cluster *cluster, const char *attempt_id)
{
    require(cluster->had_two_copies || !texts_have(cluster->submitted, attempt_id),
            "an attempt was submitted twice");
    LIST_ADD(&world.arena, cluster->submitted, text_copy(&world.arena, attempt_id));
}

/* A job may start only with its permit. The exception is a lost job, since that state admits that
 * the job may still run. */
void check_start(const struct batch_job *batch_job, int64_t job_id)
{
    const struct attempt *attempt = &server_row(batch_job->attempt_id)->attempt;
    const struct job *job = &world.jobs[job_id - 1];
    int64_t tries = 1;
    bool is_requeue = false;

    trace("job %" PRId64 " STARTS in %s", job_id, batch_job->id);
    FOR_EACH (start, world.starts) {
        if (start->job_id == job_id && start->by->attempt_id == batch_job->attempt_id) {
            require(start->by == batch_job && start->restarts < batch_job->restarts,
                    "a job started twice");
            is_requeue = true;
        }
    }
    FOR_EACH (start, world.starts) {
        bool is_first = start->job_id == job_id && start->by->attempt_id != batch_job->attempt_id;

        for (const struct start *earlier = world.starts.items; earlier < start; earlier++)
            is_first &= earlier->job_id != job_id || earlier->by != start->by;
        tries += is_first;
    }
    require(is_requeue || tries <= 1 + job->retries + job->resumes, "a job started twice");
    require(
        attempt->outcome == OUTCOME_LOST || job->state == JOB_LOST
            || (text_equal(job->permit, attempt->attempt_id) && !job_state_is_final(job->state)),
        "a job started without its permit");
    LIST_ADD(&world.arena, world.starts, { job_id, batch_job, batch_job->restarts });
}

static void check_success(const struct job *job)
{
    const struct row *row = server_row(job->permit);
    const struct start *success = NULL;

    FOR_EACH (start, world.starts)
        if (start->job_id == job->id && start->succeeded)
            success = start;
    require(success, "a job succeeded that had not");
    FOR_EACH (seat, row->attempt.seats) {
        int64_t number = seat - row->attempt.seats.items;
        const char *folder = batch_seat(&world.arena, success->by->folder, number);
        const struct file *log =
            disk_find(cluster_of(&row->attempt), path_join(&world.arena, folder, "log"));

        require(seat->job_id != job->id || !log
                    || row->logged[number] == (int64_t)strlen(log->text),
                "a job ended before its log was stored");
    }
}

void check_job_change(const struct job *before, const struct job *after)
{
    require(!job_state_is_final(before->state) || after->state == before->state,
            "a final state changed");
    require(after->retries <= world.set.policy.retry && after->resumes <= world.set.policy.resume,
            "a job was tried more often than its owner asked");
    if (after->state == JOB_SUCCEEDED && before->state != JOB_SUCCEEDED)
        check_success(after);
}

void check_attempt_change(const struct attempt *before, const struct attempt *after)
{
    const struct cluster *cluster = cluster_of(after);

    require(before->stage != STAGE_ENDED || after->outcome == before->outcome,
            "a final state changed");
    if (before->stage == STAGE_ENDED || after->stage != STAGE_ENDED)
        return;
    FOR_EACH (start, world.starts) {
        if (start->by->attempt_id != after->attempt_id)
            continue;
        bool runs_on = start->by->position == AT_RUN && !start->by->signalled;

        require(!outcome_never_ran(after->outcome), "an attempt that ran counts as never run");
        require(!runs_on || cluster->disk_was_full || cluster->was_purged,
                "an attempt ended while its script ran");
    }
}

void check_report(const struct report *report)
{
    struct error err;

    require(report_check(report, &err) == 0, err.text);
}

void check_ledger(void)
{
    int64_t held = 0, charged = 0;

    FOR_EACH (row, world.rows) {
        const struct attempt *attempt = &row->attempt;

        require(attempt->stage != STAGE_ENDED || attempt->held == 0, "a hold was not released");
        held += attempt->held;
        charged += price_of_time(attempt->hourly_price, attempt->used_ms);
    }
    require(world.ledger[ENTRY_HOLD] - world.ledger[ENTRY_RELEASE] == held
                && world.ledger[ENTRY_CHARGE] == charged,
            "the ledger does not balance");
}

bool is_settled(void)
{
    for (int64_t i = 0; i < world.job_count; i++)
        if (!job_state_is_final(world.jobs[i].state))
            return false;
    FOR_EACH (row, world.rows)
        if (row->attempt.stage != STAGE_ENDED)
            return false;
    for (int i = 0; i < world.cluster_count; i++)
        FOR_EACH (batch_job, world.clusters[i].queue)
            if ((*batch_job)->state < LISTED_EXITED)
                return false;
    return world.late.count == 0;
}

void check_end(void)
{
    require(is_settled(), "it did not settle");
}
