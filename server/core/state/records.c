#include "core/state/records.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"

#define MOST_RECORDS 1000 /* of one attempt; further runs are charged by the wrapper's clock */

static bool is_conclusive(const struct scheduler_record *run)
{
    return run->is_recorded && run->ended_at && run->state != JOB_LOST;
}

/* Takes from OTHER what RUN does not say. At some sites only the queue shows a job's GPUs, and
 * accounting does not. */
static void fill_gaps(struct scheduler_record *run, const struct scheduler_record *other)
{
    struct resources *given = &run->resources;

    if (!given->gpus && !run->counts_gpus) {
        given->gpus = other->resources.gpus;
        run->counts_gpus = other->counts_gpus;
    }
    given->nodes = given->nodes ? given->nodes : other->resources.nodes;
    given->cpus = given->cpus ? given->cpus : other->resources.cpus;
    given->mem_mib = given->mem_mib ? given->mem_mib : other->resources.mem_mib;
    if (!run->has_billing) {
        run->has_billing = other->has_billing;
        run->billing = other->billing;
    }
    if (!run->qos && !run->surcharge) {
        run->qos = other->qos;
        run->surcharge = other->surcharge;
    }
}

/* Keeps the larger of each number, and the earlier start: while Slurm requeues a job, it already
 * shows a new start time. */
static void take_largest(struct scheduler_record *run, const struct scheduler_record *other)
{
    struct resources *given = &run->resources;

    given->nodes = MAX(given->nodes, other->resources.nodes);
    given->cpus = MAX(given->cpus, other->resources.cpus);
    given->gpus = MAX(given->gpus, other->resources.gpus);
    given->mem_mib = MAX(given->mem_mib, other->resources.mem_mib);
    if (other->started_at && (!run->started_at || other->started_at < run->started_at))
        run->started_at = other->started_at;
    run->elapsed_s = MAX(run->elapsed_s, other->elapsed_s);
}

struct scheduler_record records_merge(const struct scheduler_record *known,
                                      const struct scheduler_record *seen)
{
    bool rank_equally = is_conclusive(known) == is_conclusive(seen);
    bool known_wins =
        rank_equally ? known->ended_at && known->state != JOB_LOST : is_conclusive(known);
    struct scheduler_record run = known_wins ? *known : *seen;
    const struct scheduler_record *other = known_wins ? seen : known;

    run.restarted |= other->restarted;
    run.interrupted |= other->interrupted;
    run.nodes = text_or(run.nodes, other->nodes);
    run.gpu_model = text_or(known->gpu_model, seen->gpu_model);

    /* If OTHER is accounting's record of an ended run, it was read a second time. It then has
     * today's usage factor, and not the factor at the time of the run, so it must fill no gaps. */
    if (!is_conclusive(other))
        fill_gaps(&run, other);
    if (rank_equally)
        take_largest(&run, other);
    return run;
}

/* A copy without names and other texts, which a private or purged job must not keep. */
static struct scheduler_record without_texts(const struct scheduler_record *run)
{
    struct scheduler_record numbers = *run;

    numbers.attempt_id = numbers.name = numbers.account = numbers.partition = numbers.folder = NULL;
    numbers.member = numbers.nodes = numbers.gpu_model = numbers.reason = NULL;
    return numbers;
}

static bool is_same_run(const struct scheduler_record *a, const struct scheduler_record *b)
{
    return text_equal(a->id, b->id) && a->number == b->number
           && (a->submitted_at == b->submitted_at || a->started_at == b->started_at);
}

bool records_add(struct arena *arena, struct scheduler_records *records,
                 const struct scheduler_record *seen)
{
    struct scheduler_record numbers = without_texts(seen);

    if (!seen->started_at || !seen->ended_at)
        return false;
    FOR_EACH (known, *records) {
        if (!is_same_run(known, seen))
            continue;
        struct scheduler_record merged = records_merge(known, &numbers);
        bool is_changed = !record_equal(&scheduler_record_schema, known, &merged);

        *known = merged;
        return is_changed;
    }
    if (records->count == MOST_RECORDS)
        return false;
    LIST_ADD(arena, *records, numbers);
    return true;
}

struct allotment records_allotment(const struct scheduler_record *run, struct allotment expected)
{
    struct scheduler_record filled = *run;

    fill_gaps(&filled, &(struct scheduler_record){
                           .resources = { .cpus = expected.cpus, .mem_mib = expected.mem_mib },
                           .has_billing = expected.has_billing,
                           .billing = expected.billing,
                           .surcharge = expected.surcharge });
    /* Where the scheduler does not count the GPUs that it gave, the queue shows only those that
     * were asked for. */
    return (struct allotment){ .gpus = run->counts_gpus ? run->resources.gpus
                                                        : MAX(run->resources.gpus, expected.gpus),
                               .cpus = filled.resources.cpus,
                               .mem_mib = filled.resources.mem_mib,
                               .has_billing = filled.has_billing,
                               .billing = filled.billing,
                               .surcharge = filled.surcharge };
}

/* Among the records and runs that have no partner yet, pairs the two whose starts are nearest. The
 * clocks of the scheduler and of the node need not agree, so no distance is too great. */
static void pair_nearest(const struct attempt *attempt, struct pairing *pairing)
{
    int64_t least = INT64_MAX;
    size_t best_record = 0, best_run = 0;

    FOR_EACH (record, attempt->records) {
        size_t record_at = (size_t)(record - attempt->records.items);

        if (pairing->run_of[record_at])
            continue;
        FOR_EACH (run, attempt->runs) {
            size_t run_at = (size_t)(run - attempt->runs.items);
            int64_t gap = record->started_at - run->started_ms;

            if (!pairing->record_of[run_at] && MAX(gap, -gap) < least) {
                least = MAX(gap, -gap);
                best_record = record_at;
                best_run = run_at;
            }
        }
    }
    pairing->record_of[best_run] = &attempt->records.items[best_record];
    pairing->run_of[best_record] = &attempt->runs.items[best_run];
}

struct pairing records_pair(struct arena *arena, const struct attempt *attempt)
{
    size_t records = attempt->records.count, runs = attempt->runs.count;
    struct pairing pairing = { arena_alloc(arena, (runs + 1) * sizeof(struct scheduler_record *)),
                               arena_alloc(arena, (records + 1) * sizeof(struct run *)) };

    for (size_t pairs = 0; pairs < MIN(records, runs); pairs++)
        pair_nearest(attempt, &pairing);
    return pairing;
}

static void add_time(struct consumption *total, int64_t gpus, int64_t hourly_price, int64_t ms)
{
    total->gpu_ms += gpus * ms;
    total->amount = MIN(total->amount + price_of_time(hourly_price, ms), LIMIT_AMOUNT * MILLION);
}

static void add_record(struct consumption *total, const struct attempt *attempt,
                       const struct scheduler_record *record)
{
    struct allotment got = records_allotment(record, shape_allotment(&attempt->shape));
    struct shape shape = attempt->shape;

    shape.nodes = record->resources.nodes ? record->resources.nodes : shape.nodes;
    add_time(total, got.gpus,
             attempt->tariff.rates.count > 0 ? price_of_hour(&attempt->tariff, &shape, got)
                                             : attempt->hourly_price,
             record->elapsed_s * SECOND_MS);
}

struct consumption records_consumption(const struct attempt *attempt, struct pairing pairing)
{
    size_t records = attempt->records.count, runs = attempt->runs.count;
    struct consumption total = { 0 };
    int64_t gate_ms = attempt->gate_ms, run_ms = 0;

    for (size_t i = 0; i < records; i++) {
        const struct run *run = pairing.run_of[i];

        if (attempt->stage != STAGE_ENDED && !(run && run->ended_ms))
            continue;
        add_record(&total, attempt, &attempt->records.items[i]);
        if (runs == 0 || run == attempt->runs.items) /* the record includes the wait at the gate */
            gate_ms = 0;
    }
    for (size_t i = 0; i < runs; i++) {
        const struct run *run = &attempt->runs.items[i];

        run_ms += run->ended_ms && !pairing.record_of[i] ? run->ended_ms - run->started_ms : 0;
    }
    add_time(&total, shape_allotment(&attempt->shape).gpus, attempt->hourly_price,
             gate_ms + run_ms);
    return total;
}
