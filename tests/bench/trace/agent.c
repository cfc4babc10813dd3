/* The simulated agents and wrappers: they carry out orders on a simulated cluster, and report
 * back. */
#include "berth/base/units.h"
#include "simulation.h"

struct message {
    struct queue_entry *entry;
    enum want want;
    bool permit;
};

static void report(struct queue_entry *entry, enum stage stage)
{
    entry->report.stage = stage;
    server_take_report(entry->lab_job, &entry->report);
}

static void end(struct queue_entry *entry, enum outcome outcome)
{
    cluster_end(&entry->job);
    entry->report.outcome = outcome;
    entry->report.exit_code = outcome == OUTCOME_SUCCEEDED ? 0 : NONE;
    report(entry, STAGE_ENDED);
}

static bool is_at_gate(const struct queue_entry *entry)
{
    return entry->report.arrived && entry->report.stage == STAGE_QUEUED;
}

static void leave_gate(struct queue_entry *entry)
{
    int64_t waited = is_at_gate(entry) ? entry->lab_job->world->now - entry->arrived : 0;

    entry->report.gate_ms = waited * SECOND_MS;
    entry->lab_job->totals.gate_gpu_seconds += waited * entry->job.work->gpus;
}

static void finish(void *object)
{
    struct queue_entry *entry = object;

    LIST_LAST(entry->report.runs)->ended_ms = SERVER_TIME(entry->lab_job->world->now);
    end(entry, OUTCOME_SUCCEEDED);
}

static void pass_gate(struct queue_entry *entry)
{
    struct world *world = entry->lab_job->world;

    leave_gate(entry);
    lab_job_start_task(entry->lab_job);
    world_at(world, world->now + entry->job.work->run, finish, entry);
    LIST_ADD(world->arena, entry->report.runs, { .started_ms = SERVER_TIME(world->now) });
    report(entry, STAGE_RUNNING);
}

static void time_out_at_gate(void *entry)
{
    if (!is_at_gate(entry))
        return;
    leave_gate(entry);
    end(entry, OUTCOME_RETURNED);
}

static void arrive(struct batch_job *job)
{
    struct queue_entry *entry = job->owner;
    struct world *world = entry->lab_job->world;

    entry->arrived = world->now;
    entry->report.arrived = true;
    entry->report.reason = NULL;
    if (entry->permit) {
        pass_gate(entry);
    } else {
        world_at(world, world->now + GATE_WAIT_S, time_out_at_gate, entry);
        report(entry, STAGE_QUEUED);
    }
}

/* The scheduler's reason comes with the first survey that has seen the job wait. */
static void see_waiting(void *object)
{
    struct queue_entry *entry = object;

    if (entry->job.state != BATCH_QUEUED)
        return;
    entry->report.reason = "Priority";
    report(entry, STAGE_QUEUED);
}

static void submit(struct queue_entry *entry)
{
    struct world *world = entry->lab_job->world;

    entry->job = (struct batch_job){ entry->lab_job->work, arrive, entry };
    entry->lab_job->totals.submissions++;
    cluster_submit(entry->cluster, &entry->job);
    world_at(world, world->now + SURVEY_AGE, see_waiting, entry);
    report(entry, STAGE_QUEUED);
}

static void carry_out(void *object)
{
    const struct message *order = object;
    struct queue_entry *entry = order->entry;

    if (entry->report.stage > STAGE_QUEUED)
        return;
    entry->permit = order->permit;
    if (order->want != WANT_RUN) {
        leave_gate(entry);
        end(entry, OUTCOME_WITHDRAWN);
    } else if (entry->report.stage == STAGE_ASSIGNED) {
        submit(entry);
    } else if (entry->permit && is_at_gate(entry)) {
        pass_gate(entry);
    }
}

void agent_order(struct queue_entry *entry, enum want want, bool permit)
{
    struct world *world = entry->lab_job->world;
    struct message order = { entry, want, permit };

    world_at(world, world->now + HAND_OVER, carry_out,
             arena_copy(world->arena, &order, sizeof order));
}
