#include "attempt/permit.h"

#include "attempt/stage.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

int batch_for(struct arena *arena, const struct agent *agent, const struct order *order,
              const struct spec *spec, int64_t task, struct batch *batch, struct error *err)
{
    struct series *series = arena_alloc(arena, sizeof *series);
    struct spec *own = arena_copy(arena, spec, sizeof *spec);

    if (series_read(arena, spec, series, err) < 0)
        return -1;
    if (task != NONE && (task < 0 || task >= series->count))
        return fail(err, ERROR_INVALID, "the order names a task that the job does not have");
    if (task != NONE)
        *own = series_spec(arena, series, task);
    if (order->pinned_folder && !spec->chdir && (order->in_place || spec->policy.from)) {
        own->chdir = order->pinned_folder;
        own->start = NULL;
        own->script_path = own->script_path ? path_base(own->script_path) : NULL;
    }
    own->script_options.appends |= order->resumed;
    *batch = (struct batch){
        .scheduler = agent->profile.scheduler,
        .cluster = agent->identity.cluster,
        .work_dir = agent->profile.work_dir,
        .job_id = format_integer(arena, order->job_id),
        .attempt_id = order->attempt_id,
        .name = order->job_summary.name,
        .resumptions = order->resumed ? order->tries : 0,
        .heartbeat_s = agent->profile.poll_s,
        .spec = own,
        .offer = order->offer,
        .shape = order->shape,
        .series = task == NONE ? NULL : series,
        .group = order->group,
        .task_index = task,
        .pack = order->pack,
    };
    return 0;
}

static int write_tasks(struct arena *arena, const struct agent *agent, const struct order *order,
                       const struct spec *spec, const char *folder, struct error *err)
{
    const struct offer *offer = offer_named(agent->profile.offers, order->offer->name);
    struct batch batch;

    if (!offer)
        return fail(err, profile_awaits_offers(&agent->profile) ? ERROR_BUSY : ERROR_REFUSED,
                    "the agent's profile no longer has this partition and GPU type");
    FOR_EACH (seat, order->seats) {
        const char *own = batch_seat(arena, folder, seat - order->seats.items);

        if (batch_for(arena, agent, order, spec, seat->task, &batch, err) < 0)
            return -1;
        batch.job_id = format_integer(arena, seat->job_id);
        batch.offer = offer;
        if (file_write(path_join(arena, own, "task.sh"),
                       bytes_of(batch_render_task(arena, &batch, own)), 0600, err)
            < 0)
            return -1;
    }
    return 0;
}

static int mark_stops(struct arena *arena, const struct order *order, const char *folder,
                      struct error *err)
{
    FOR_EACH (seat, order->seats) {
        const char *mark =
            path_join(arena, batch_seat(arena, folder, seat - order->seats.items), "stop");

        if (order->pack > 1 && seat->stop && !file_exists(mark)
            && file_write(mark, bytes_of(""), 0600, err) < 0)
            return -1;
    }
    return 0;
}

/* Loads the spec that staging saved. For a signed job it also replaces ORDER by the order that was
 * verified then, and keeps only the seats of the ORDER that was passed in. */
static int load_staged(struct arena *arena, const char *folder,
                       const struct verified_order *verified_order, struct order *order,
                       struct spec *spec, struct error *err)
{
    const struct order newer = *order;
    struct bytes json;

    if (file_read(arena, path_join(arena, folder, SPEC_FILE), LIMIT_BODY, &json, err) < 0
        || record_read(arena, &spec_schema, json, spec, err) < 0
        || (verified_order->id
            && file_load(arena, path_join(arena, folder, ORDER_FILE), &order_schema, order, err)
                   < 0))
        return -1;
    order->seats = newer.seats;
    return 0;
}

int permit_deliver(struct arena *arena, const struct agent *agent, const struct order *order,
                   const struct verified_order *verified_order, const char *folder,
                   struct error *err)
{
    const char *path = path_join(arena, folder, "permit");
    struct spec spec = { 0 };
    struct order staged = *order;

    if (!order->permit || file_check(path_join(arena, folder, UNFINISHED_FILE), err) != 0)
        return 0;
    if (mark_stops(arena, order, folder, err) < 0)
        return -1;
    if (order->want != WANT_RUN || file_exists(path))
        return 0;
    if (!verified_order->id && agent->profile.signers.count > 0)
        return fail(err, ERROR_CONFLICT, "%s was staged without a signature, so it may not start",
                    folder);
    if (order->pack && load_staged(arena, folder, verified_order, &staged, &spec, err) < 0)
        return -1;
    if (verified_order->id
        && verified_order_count_runs(arena, agent, verified_order, order, &spec, folder, err) < 0)
        return -1;
    if (!order->pack)
        return file_write(path, bytes_of(""), 0644, err);
    if (write_tasks(arena, agent, &staged, &spec, folder, err) < 0)
        return -1;
    /* A pack's permit says how many seats are taken, so the file must appear whole. */
    return file_replace(arena, path, bytes_of(format_integer(arena, (int64_t)order->seats.count)),
                        0644, err);
}

size_t permit_seats(struct arena *arena, const struct order *order, const char *folder)
{
    struct error ignored;
    struct bytes permit;
    int64_t seats;

    if (order->seats.count > 0
        || file_read(arena, path_join(arena, folder, "permit"), KIB, &permit, &ignored) < 0
        || !read_integer(permit.data, &seats))
        return order->seats.count;
    return (size_t)MIN(seats, order->pack);
}
