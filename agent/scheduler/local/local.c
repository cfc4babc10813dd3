/* The `local` back end: the agent's own machine as a cluster of one node. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "scheduler/command.h"
#include "scheduler/local/hardware.h"
#include "scheduler/local/supervisor.h"

static int discover(struct arena *arena, struct agent *agent, struct error *err)
{
    struct offers *offers = &agent->profile.offers;
    struct cards cards = { 0 };
    bool is_partial = hardware_cards(arena, &agent->profile, &cards, err) < 0;

    if (is_partial)
        error_prefix(err, "cannot list the GPUs");
    agent->profile.cluster_id = agent->sender.host;
    LIST_ADD(arena, *offers, { .name = "cpu", .prepare = PREPARES_ALSO });
    FOR_EACH (card, cards) {
        const char *name = text_format(arena, "%s-%" PRId64 "g", card->model, card->memory_gb);

        if (!offer_named(*offers, name))
            LIST_ADD(arena, *offers, { name, .gpu = card->model, .gpu_mem_gb = card->memory_gb });
    }
    return is_partial;
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err)
{
    const char *folder = local_jobs_folder(arena, agent->dir);
    int slots = local_open_slots(arena, agent->dir, err);
    struct texts attempt_ids;

    if (slots < 0 || folder_list(arena, folder, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids) {
        const char *path = path_join(arena, folder, *attempt_id);

        /* Test the lock before reading the file. In the other order, a job that ended in between
         * would look like one whose supervisor was killed. */
        bool alive = file_lock_holder(slots, local_job_slot(*attempt_id)) != 0;
        struct scheduler_job listed;

        if (!is_hex(*attempt_id, ATTEMPT_ID_LENGTH)
            || file_load(arena, path, &local_scheduler_job_schema, &listed, err) < 0)
            continue;
        /* A job whose supervisor was killed, or went down with the machine, is not listed. */
        if (alive || scheduler_job_has_ended(&listed))
            LIST_ADD(arena, listing->jobs, listed);
        if (!alive && !agent_has_attempt(arena, agent, *attempt_id))
            unlink(path);
    }
    return 0;
}

static int cards_on_offer(struct arena *arena, const struct agent *agent, struct cards *cards,
                          struct error *err)
{
    *cards = (struct cards){ 0 };
    FOR_EACH (offer, agent->profile.offers)
        if (offer->gpu)
            return hardware_cards(arena, &agent->profile, cards, err);
    return 0;
}

/* This machine as a node, counting only the GPUs that OFFER may use. */
static struct nodes node_for(const struct offer *offer, struct cards cards, int slots)
{
    struct nodes node = { .count = 1, .cpus = hardware_cpus(), .mem_mib = hardware_memory_mib() };

    node.mem_free_mib = node.mem_mib; /* jobs do not reserve memory */
    for (int64_t cpu = 0; cpu < node.cpus; cpu++)
        node.cpus_free += !file_lock_holder(slots, CPU_SLOT(cpu));
    FOR_EACH (card, cards) {
        node.gpus += card_is_offered(card, offer);
        node.gpus_free +=
            card_is_offered(card, offer) && !file_lock_holder(slots, GPU_SLOT(card->index));
    }
    return node;
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    int slots = local_open_slots(arena, agent->dir, err);
    struct cards cards;

    if (slots < 0 || cards_on_offer(arena, agent, &cards, err) < 0)
        return -1;
    FOR_EACH (offer, survey->offers) {
        struct nodes node = node_for(offer, cards, slots);

        LIST_ADD(arena, node.offers, offer->name);
        LIST_ADD(arena, survey->nodes, node);
        FOR_EACH (listed, listing->jobs)
            offer->queued += listed->state == LISTED_PENDING;
    }
    return 0;
}

static int submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err)
{
    const struct shape *shape = launch->shape;
    struct local_job job = {
        .dir = agent->dir,
        .attempt_id = launch->attempt_id,
        .batch_path = launch->batch_path,
        .log = path_join(arena, launch->folder, "log"),
        .cpus = shape->whole_nodes ? hardware_cpus() : shape_cpus(shape),
        .gpus = shape->gpus,
        .time_s = shape->time_s,
        .is_polite = launch->offer->prepare == PREPARES_ON_LOGIN,
    };
    struct cards cards = { 0 };
    struct process_result result;

    if (shape->gpus > 0 && hardware_cards(arena, &agent->profile, &cards, err) < 0)
        return -1;
    FOR_EACH (card, cards)
        if (card_is_offered(card, launch->offer))
            LIST_ADD(arena, job.cards, format_integer(arena, card->index));

    struct process supervisor = {
        .argv =
            TEXTS(process_self(arena), "supervise", record_write(arena, &local_job_schema, &job)),
        .environment = scheduler_environment(arena, &agent->profile),
        .folder = "/",
    };

    if (process_run(arena, &supervisor, SCHEDULER_TIMEOUT_MS, &result, err) < 0)
        return -1;
    *id = text_trim(arena, result.out);
    if (!text_made_of(*id, DIGITS))
        return fail(err, ERROR_UNAVAILABLE, "%s",
                    scheduler_error_text(arena, "the supervisor", &result));
    return 0;
}

static int cancel(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err)
{
    int slots = local_open_slots(arena, agent->dir, err);
    pid_t supervisor =
        slots < 0 ? 0 : file_lock_holder(slots, local_job_slot(text_until(arena, tag, "-")));

    if (supervisor > 0)
        kill(supervisor, SIGTERM);
    return MIN(slots, 0);
}

const struct scheduler local_scheduler = {
    .name = "local",
    .discover = discover,
    .list = list,
    .survey = survey,
    .submit = submit,
    .cancel = cancel,
};
