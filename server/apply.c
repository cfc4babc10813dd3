#include "apply.h"

#include "berth/clock.h"
#include "store/agents.h"
#include "store/credits.h"
#include "store/fetches.h"
#include "store/jobs.h"
#include "store/news.h"

static bool differ(struct arena *arena, const struct schema *schema, const void *a, const void *b)
{
    return !json_equal(record_to_json(arena, schema, a), record_to_json(arena, schema, b));
}

/* BEFORE is NULL for a new attempt. */
static int write_attempt(struct tx *tx, const struct job *job, const struct attempt *before,
                         const struct attempt *after, struct error *err)
{
    if (before && !differ(tx->arena, &attempt_schema, before, after))
        return 0;
    bool new_orders = !before || before->want != after->want || after->stage == STAGE_ENDED;
    bool affects_placement = before
                             && (before->held > after->held || before->stage < after->stage
                                 || !text_equal(before->reason, after->reason));

    bool has_files = after->stage == STAGE_ENDED && after->runs.count > 0;
    int64_t fetch;

    if (store_attempt_save(tx, job, after, err) < 0
        || (has_files && store_fetch_add(tx, after->token, (struct texts){ 0 }, &fetch, err) < 0)
        || (new_orders && store_orders_changed(tx, after->agent_id, err) < 0))
        return -1;
    return affects_placement ? news_publish(tx, TOPIC_PLACEMENT, err) : 0;
}

int job_apply(struct tx *tx, struct job *job, struct event event, struct error *err)
{
    event.now = clock_now();
    struct changes changes = machine_step(tx->arena, job, &event);

    FOR_EACH (attempt, changes.job.attempts)
        if (write_attempt(tx, job, job_attempt(job, attempt->token), attempt, err) < 0)
            return -1;
    FOR_EACH (entry, changes.entries)
        if (store_entry_add(tx, entry, err) < 0)
            return -1;
    if (differ(tx->arena, &job_schema, job, &changes.job)
        && (store_job_save(tx, &changes.job, err) < 0
            || (changes.job.ended_at && store_secrets_erase(tx, job->id, err) < 0)
            || news_publish(tx, topic_of_job(tx->arena, job->id), err) < 0))
        return -1;
    *job = changes.job;
    return 0;
}
