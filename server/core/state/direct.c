#include "core/state/direct.h"

#include "berth/base/clock.h"

/* A direct job holds no credit, so a long one must show in the balance before it ends. */
#define INSTALMENT_S (6 * INT64_C(3600))

#define RECORD struct direct_record
const struct schema direct_record_schema =
    SCHEMA(RECORD_FIELD(run, direct_run_schema), FIELD(job_id), FIELD(user_id), FIELD(charged_s));
#undef RECORD

/* Only the queue may know a job's GPUs; and as Slurm requeues a job, it shows a new start. */
struct direct_run direct_merge(const struct direct_run *known, const struct direct_run *seen)
{
    bool is_settled = known->ended_at && known->state != JOB_LOST;
    struct direct_run run = is_settled ? *known : *seen;
    const struct direct_run *other = is_settled ? seen : known;
    struct resources *held = &run.resources;

    run.restarted |= other->restarted;
    run.interrupted |= other->interrupted;
    run.nodes = text_or(run.nodes, other->nodes);
    run.gpu_model = text_or(known->gpu_model, seen->gpu_model);
    held->nodes = MAX(held->nodes, other->resources.nodes);
    held->cpus = MAX(held->cpus, other->resources.cpus);
    held->gpus = MAX(held->gpus, other->resources.gpus);
    held->mem_mib = MAX(held->mem_mib, other->resources.mem_mib);
    if (other->started_at && (!run.started_at || other->started_at < run.started_at))
        run.started_at = other->started_at;
    run.elapsed_s = MAX(run.elapsed_s, other->elapsed_s);
    return run;
}

int64_t direct_reached(const struct direct_run *run)
{
    if (run->ended_at)
        return run->ended_at;
    return run->started_at ? run->started_at + run->elapsed_s * SECOND_MS : run->submitted_at;
}

struct direct_run direct_give_up(const struct direct_run *known)
{
    struct direct_run run = *known;

    run.state = JOB_LOST;
    run.reason = "it is no longer reported, and how it ended is not known; it is charged for as "
                 "long as it was seen";
    run.ended_at = direct_reached(known);
    return run;
}

static struct shape shape_of(const struct resources *held)
{
    int64_t nodes = MAX(1, held->nodes);

    return (struct shape){ .nodes = nodes,
                           .gpus = held->gpus,
                           .tasks = held->cpus,
                           .mem_per_node_mib = held->mem_mib / nodes };
}

struct direct_charge direct_due(const struct direct_record *record, const char *cluster,
                                struct allocations allocations, struct rates rates)
{
    const struct direct_run *run = &record->run;
    const struct allocation *payer = allocation_for(allocations, cluster, run->account);
    struct direct_charge charge = { run->elapsed_s - record->charged_s, direct_reached(run) };
    struct offer offer = { .partition = run->partition, .gpu = run->gpu_model };
    struct shape shape = shape_of(&run->resources);

    if (!run->ended_at && charge.seconds < INSTALMENT_S)
        charge.seconds = 0;

    /* Schedulers count in whole seconds. */
    int64_t since_start = payer ? charge.ended_at / SECOND_MS - payer->starts / SECOND_MS : -1;

    if (since_start >= 0) {
        charge.allocation_id = payer->id;
        charge.amount =
            price_of_time(price_of_hour(rates, payer, &offer, &shape, (struct node_list){ 0 }),
                          MIN(charge.seconds, since_start) * SECOND_MS);
    }
    return charge;
}

struct direct_charge direct_due_back(const struct direct_record *record, const char *cluster,
                                     struct allocations allocations, struct rates rates)
{
    struct direct_record counted = { record->run };

    counted.run.elapsed_s = record->charged_s;
    counted.run.ended_at = direct_reached(&counted.run);
    struct direct_charge charge = direct_due(&counted, cluster, allocations, rates);

    charge.seconds = 0; /* they have been counted */
    return charge;
}
