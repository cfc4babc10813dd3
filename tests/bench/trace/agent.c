#include "berth/base/units.h"
#include "simulation.h"

struct message {
    struct place *place;
    enum want want;
    bool permit;
};

static void report(struct place *place, enum stage stage)
{
    place->report.stage = stage;
    server_hear(place->errand, &place->report);
}

static void end(struct place *place, enum outcome outcome)
{
    cluster_end(&place->job);
    place->report.outcome = outcome;
    place->report.exit_code = outcome == OUTCOME_SUCCEEDED ? 0 : NONE;
    report(place, STAGE_ENDED);
}

static bool is_at_gate(const struct place *place)
{
    return place->report.arrived && place->report.stage == STAGE_QUEUED;
}

static void leave_gate(struct place *place)
{
    int64_t stood = is_at_gate(place) ? place->errand->world->now - place->arrived : 0;

    place->report.gate_ms = stood * SECOND_MS;
    place->errand->tally.gate_gpu_seconds += stood * place->job.work->gpus;
}

static void finish(void *object)
{
    struct place *place = object;

    LIST_LAST(place->report.runs)->ended_ms = MOMENT(place->errand->world->now);
    end(place, OUTCOME_SUCCEEDED);
}

static void pass_gate(struct place *place)
{
    struct world *world = place->errand->world;

    leave_gate(place);
    errand_start_task(place->errand);
    world_at(world, world->now + place->job.work->run, finish, place);
    LIST_ADD(world->arena, place->report.runs, { .started_ms = MOMENT(world->now) });
    report(place, STAGE_RUNNING);
}

static void tire_of_gate(void *place)
{
    if (!is_at_gate(place))
        return;
    leave_gate(place);
    end(place, OUTCOME_RETURNED);
}

static void arrive(struct batch_job *job)
{
    struct place *place = job->owner;
    struct world *world = place->errand->world;

    place->arrived = world->now;
    place->report.arrived = true;
    place->report.reason = NULL;
    if (place->permit) {
        pass_gate(place);
    } else {
        world_at(world, world->now + GATE_WAIT_S, tire_of_gate, place);
        report(place, STAGE_QUEUED);
    }
}

/* The scheduler's reason comes with the first survey that has seen the job wait. */
static void see_waiting(void *object)
{
    struct place *place = object;

    if (place->job.state != BATCH_QUEUED)
        return;
    place->report.reason = "Priority";
    report(place, STAGE_QUEUED);
}

static void submit(struct place *place)
{
    struct world *world = place->errand->world;

    place->job = (struct batch_job){ place->errand->work, arrive, place };
    place->errand->tally.submissions++;
    cluster_submit(place->cluster, &place->job);
    world_at(world, world->now + SURVEY_AGE, see_waiting, place);
    report(place, STAGE_QUEUED);
}

static void obey(void *object)
{
    const struct message *order = object;
    struct place *place = order->place;

    if (place->report.stage > STAGE_QUEUED)
        return;
    place->permit = order->permit;
    if (order->want != WANT_RUN) {
        leave_gate(place);
        end(place, OUTCOME_WITHDRAWN);
    } else if (place->report.stage == STAGE_ASSIGNED) {
        submit(place);
    } else if (place->permit && is_at_gate(place)) {
        pass_gate(place);
    }
}

void agent_order(struct place *place, enum want want, bool permit)
{
    struct world *world = place->errand->world;
    struct message order = { place, want, permit };

    world_at(world, world->now + HAND_OVER, obey, arena_copy(world->arena, &order, sizeof order));
}
