#include "attempt/gpu_records.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/base/hostlist.h"
#include "berth/model/environment.h"
#include "berth/model/gpu.h"
#include "berth/model/gpu_use.h"
#include "berth/os/file.h"

#define MOST_DEVICES 64 /* of one job on one node */

/* Reads the file if it was written after SINCE_MS, and returns that time; otherwise returns 0. */
static int64_t read_if_new(struct arena *arena, const char *path, int64_t since_ms,
                           struct bytes *record)
{
    struct error ignored;
    struct stat status;
    int fd = file_open_plain(arena, path, &ignored);

    if (fd < 0 || fstat(fd, &status) < 0)
        return 0;
    int64_t at = status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000;

    return at > since_ms && file_read_at(arena, fd, 0, LIMIT_GPU_RECORD, record, &ignored) >= 0 ? at
                                                                                                : 0;
}

int gpu_records_send(struct arena *arena, struct client *client, const char *attempt_id,
                     int64_t seat, const char *folder, size_t runs, int64_t *sent_ms,
                     struct error *err)
{
    for (size_t run = 0; run < runs; run++) {
        struct call call = { "PUT" };
        int64_t at = read_if_new(arena, text_format(arena, "%s/gpus.%zu", folder, run), *sent_ms,
                                 &call.body);

        if (!at)
            continue;
        call.path = text_format(arena, "/v1/agent/attempts/%s/gpus?seat=%" PRId64 "&run=%zu",
                                attempt_id, seat, run);
        if (client_call(client, arena, &call, err) < 0 && err->kind == ERROR_UNAVAILABLE)
            return -1;
        *sent_ms = at;
    }
    return 0;
}

static bool is_short_word(const char *text)
{
    return is_site_word(text) && strlen(text) <= LIMIT_NAME;
}

/* The job can write to this file too, so the file may contain anything. */
struct learned_gpus gpu_records_devices(struct arena *arena, const char *folder,
                                        const struct run *run)
{
    enum {
        SLOT,
        MEMORY,
        NAME,
        FIELDS
    };
    const char *path = text_format(arena, "%s/devices.%" PRId64, folder, run->number);
    struct learned_gpus devices = { 0 };
    struct bytes record;

    if (!run->node || !is_short_word(run->node) || !read_if_new(arena, path, 0, &record))
        return devices;
    struct texts lines = text_words(arena, arena_copy(arena, record.data, record.size), "\n");
    const char *cuda = lines.count > 0 ? text_after(*LIST_LAST(lines), "cuda ") : NULL;

    for (size_t i = 0; i < MIN(lines.count, MOST_DEVICES); i++) {
        struct texts fields = text_split(arena, lines.items[i], ',');

        if (fields.count != FIELDS || !is_short_word(fields.items[SLOT]))
            continue;
        struct gpu gpu = gpu_of_device(arena, fields.items[NAME], fields.items[MEMORY]);

        if (gpu.memory_gb > 0)
            LIST_ADD(arena, devices,
                     { .node = run->node,
                       fields.items[SLOT],
                       gpu.model,
                       gpu.memory_gb,
                       clock_now(),
                       cuda && is_cuda_version(cuda) ? cuda : NULL });
    }
    return devices;
}

/* If the survey has no kinds of nodes, any offer may have the node. */
static bool may_have_node(const struct survey *survey, const char *offer, const char *node)
{
    FOR_EACH (kind, survey->kinds)
        if (texts_have(kind->offers, offer) && host_ranges_have(kind->hosts, node))
            return true;
    return survey->kinds.count == 0;
}

/* The offer that the job got on NODE. NULL if two of the job's offers have GPUs on that node, or if
 * none has: a job's own options can send it to another partition. */
static const struct offer *offer_on(const struct order *order, const struct survey *survey,
                                    const char *node)
{
    struct texts any_of = order->shape->site_options.any_of;
    const struct offer *found = NULL;

    if (any_of.count <= 1)
        return may_have_node(survey, order->offer->name, node) ? order->offer : NULL;
    FOR_EACH (offer, survey->offers) {
        if (!offer->gpu || !texts_have(any_of, offer->name)
            || !may_have_node(survey, offer->name, node))
            continue;
        if (found)
            return NULL;
        found = offer;
    }
    return found;
}

int gpu_records_learn(struct arena *arena, const struct agent *agent, const struct order *order,
                      const struct survey *survey, struct learned_gpus devices, struct error *err)
{
    const struct offer *offer =
        devices.count > 0 ? offer_on(order, survey, devices.items->node) : NULL;

    if (!offer)
        return 0;
    FOR_EACH (device, devices) {
        device->offer = offer->name;
        device->gres = offer->gres;
    }
    return learned_gpus_add(arena, agent, devices, err);
}
