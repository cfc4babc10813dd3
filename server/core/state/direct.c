#include "core/state/direct.h"

#include "berth/base/clock.h"
#include "core/state/records.h"

/* A direct job holds no credit, so a long run is charged this often, to show in the balance before
 * it ends. */
#define INSTALMENT_S (6 * INT64_C(3600))

#define RECORD struct direct_record
const struct schema direct_record_schema = SCHEMA(
    RECORD_FIELD(run, scheduler_record_schema), FIELD(job_id), FIELD(user_id), FIELD(agent_id),
    FIELD(listings), FIELD(charged_s), FIELD(allocation_id), RECORD_FIELD(tariff, tariff_schema));
#undef RECORD

int64_t direct_last_seen(const struct scheduler_record *run)
{
    if (run->ended_at)
        return run->ended_at;
    return run->started_at ? run->started_at + run->elapsed_s * SECOND_MS : run->submitted_at;
}

struct scheduler_record direct_give_up(const struct scheduler_record *known)
{
    struct scheduler_record run = *known;

    run.state = JOB_LOST;
    run.reason = "it is no longer reported, and how it ended is not known; it is charged for as "
                 "long as it was seen";
    run.ended_at = direct_last_seen(known);
    return run;
}

static struct shape shape_of(const struct resources *given)
{
    int64_t nodes = MAX(1, given->nodes);

    return (struct shape){ .nodes = nodes,
                           .gpus = given->gpus,
                           .tasks = given->cpus,
                           .mem_per_node_mib = given->mem_mib / nodes };
}

/* What a run had used at some point during the run, and the time of that point. */
struct progress {
    struct consumption used;
    int64_t until;
};

/* The run's progress SECONDS after its start. PAYER may be NULL. */
static struct progress progress_of(const struct direct_record *record,
                                   const struct allocation *payer, int64_t seconds)
{
    const struct scheduler_record *run = &record->run;
    struct shape shape = shape_of(&run->resources);
    struct allotment got = records_allotment(run, (struct allotment){ 0 });
    struct progress progress = { { got.gpus * seconds * SECOND_MS },
                                 seconds == run->elapsed_s
                                     ? direct_last_seen(run)
                                     : run->started_at + seconds * SECOND_MS };

    /* Schedulers count in whole seconds. */
    int64_t covered_s = payer ? progress.until / SECOND_MS - payer->first_starts / SECOND_MS : 0;

    if (covered_s > 0)
        progress.used.amount = price_of_time(price_of_hour(&record->tariff, &shape, got),
                                             MIN(seconds, covered_s) * SECOND_MS);
    return progress;
}

/* Sets the record's allocation and tariff, and returns that allocation or NULL. Once an allocation
 * has been charged for a run, it goes on paying for the run, at the same rates. */
static const struct allocation *find_payer(struct arena *arena, struct direct_record *record,
                                           const char *cluster, struct allocations allocations,
                                           struct rates rates)
{
    const struct scheduler_record *run = &record->run;
    const struct allocation *payer = allocation_for(allocations, cluster, run->account);
    struct offer offer = { .partition = run->partition, .gpu = run->gpu_model };
    bool was_charged = record->allocation_id && record->charged_s > 0;

    FOR_EACH (allocation, allocations)
        if (was_charged && allocation->id == record->allocation_id)
            payer = allocation;
    if (!payer
        || (!was_charged && direct_last_seen(run) / SECOND_MS < payer->first_starts / SECOND_MS)) {
        record->allocation_id = 0;
        return NULL;
    }
    record->allocation_id = payer->id;
    if (!was_charged || record->tariff.rates.count == 0)
        record->tariff = tariff_for(arena, rates, payer, &offer, (struct node_list){ 0 });
    return payer;
}

static struct use use_between(const struct direct_record *record, const struct allocation *payer,
                              int64_t from, struct progress before, struct progress after)
{
    from = MAX(from, payer ? payer->first_starts : 0);
    return (struct use){ .gpu_model = record->run.gpu_model,
                         .gpu_ms = after.used.gpu_ms - before.used.gpu_ms,
                         .allocation_id = record->allocation_id,
                         .amount = after.used.amount - before.used.amount,
                         .when = { MIN(from, after.until), after.until } };
}

struct direct_charges direct_settle(struct arena *arena, struct direct_record *record,
                                    struct scheduler_record run, const char *cluster,
                                    struct allocations allocations, struct rates rates)
{
    struct direct_record old = *record;
    struct direct_charges charges = { 0 };

    record->run = run;
    const struct allocation *payer = find_payer(arena, record, cluster, allocations, rates);

    old.tariff = record->tariff;
    if (run.ended_at || run.elapsed_s - old.charged_s >= INSTALMENT_S)
        record->charged_s = run.elapsed_s;
    struct progress charged = progress_of(&old, old.allocation_id ? payer : NULL, old.charged_s);
    struct progress corrected = progress_of(record, payer, MIN(old.charged_s, record->charged_s));
    struct use correction = use_between(record, payer, run.started_at, charged, corrected);

    /* If an allocation now pays for time that was unmetered, that is a plain charge, with no note
     * of a correction. */
    if (correction.gpu_ms != 0 || correction.amount != 0)
        LIST_ADD(arena, charges,
                 { correction, old.allocation_id || correction.gpu_ms ? NOTE_CORRECTED : NULL });
    if (record->charged_s > old.charged_s)
        LIST_ADD(arena, charges,
                 { use_between(record, payer, corrected.until, corrected,
                               progress_of(record, payer, record->charged_s)),
                   old.run.ended_at ? NOTE_CORRECTED : NULL });
    return charges;
}

bool direct_job_changes(const struct direct_record *before, const struct direct_record *after)
{
    const struct scheduler_record *old = &before->run, *run = &after->run;

    return old->state != run->state || old->started_at != run->started_at
           || old->ended_at != run->ended_at || old->exit_code != run->exit_code
           || !record_equal(&resources_schema, &old->resources, &run->resources)
           || before->allocation_id != after->allocation_id;
}

struct direct_job_state direct_job_state(struct direct_records runs, int64_t skew_ms)
{
    const struct scheduler_record *last = &LIST_LAST(runs)->run;
    struct direct_job_state job = {
        .state = last->state,
        .reason = last->reason,
        .exit_code = last->exit_code,
        .resources = last->resources,
        .gpu_model = last->gpu_model,
        .submitted_at = runs.items[0].run.submitted_at + skew_ms,
        .ended_at = job_state_is_final(last->state) ? last->ended_at : 0,
    };

    FOR_EACH (record, runs)
        if (record->run.started_at && (!job.started_at || record->run.started_at < job.started_at))
            job.started_at = record->run.started_at;
    return job;
}
