#include "config/learned_gpus.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/model/environment.h"
#include "berth/model/resources.h"
#include "berth/os/file.h"

#define MOST_GPUS 1500 /* keeps the file within file_load()'s limit, even with long names */
#define CONFIRM_AFTER_MS (7 * DAY_MS)
#define FORGET_AFTER_MS (30 * DAY_MS)

struct learned_file {
    struct learned_gpus gpus;
};

#define RECORD struct learned_gpu
static const struct schema gpu_schema =
    SCHEMA(FIELD(offer), FIELD(gres), FIELD(node), FIELD(slot), FIELD(model), FIELD(memory_gb),
           TIME_FIELD(seen_at), FIELD(cuda));
#undef RECORD

#define RECORD struct learned_file
static const struct schema file_schema = SCHEMA(LIST_FIELD(gpus, gpu_schema));
#undef RECORD

/* A missing or damaged file reads as empty, and its GPUs are learned again. Any other failure is an
 * error, so that the caller does not overwrite a good file. */
static int load(struct arena *arena, const struct agent *agent, struct learned_gpus *gpus,
                struct error *err)
{
    struct learned_file file;
    struct error ignored;

    *gpus = (struct learned_gpus){ 0 };
    if (file_load(arena, agent_path(arena, agent, LEARNED_GPUS_FILE), &file_schema, &file, err) < 0)
        return err->kind == ERROR_INTERNAL ? -1 : 0;
    FOR_EACH (gpu, file.gpus)
        if (gpu->memory_gb > 0 && gpu->memory_gb <= LIMIT_COUNT
            && check_name("a GPU model", text_or(gpu->model, ""), &ignored) == 0)
            LIST_ADD(arena, *gpus, *gpu);
    return 0;
}

/* The entry for SEEN's slot, or else a new entry. If the list is full, the oldest entry is
 * reused. */
static struct learned_gpu *entry_for(struct arena *arena, struct learned_gpus *known,
                                     const struct learned_gpu *seen)
{
    struct learned_gpu *oldest = NULL;

    FOR_EACH (gpu, *known) {
        if (text_equal(gpu->offer, seen->offer) && text_equal(gpu->gres, seen->gres)
            && text_equal(gpu->node, seen->node) && text_equal(gpu->slot, seen->slot))
            return gpu;
        oldest = !oldest || gpu->seen_at < oldest->seen_at ? gpu : oldest;
    }
    if (!oldest || known->count < MOST_GPUS)
        return list_append(arena, known, NULL, sizeof *seen);
    *oldest = (struct learned_gpu){ 0 };
    return oldest;
}

int learned_gpus_add(struct arena *arena, const struct agent *agent, struct learned_gpus seen,
                     struct error *err)
{
    struct learned_file file;
    bool has_changed = false;

    if (load(arena, agent, &file.gpus, err) < 0)
        return -1;
    FOR_EACH (gpu, seen) {
        struct learned_gpu *entry = entry_for(arena, &file.gpus, gpu);

        has_changed |= !text_equal(entry->model, gpu->model) || entry->memory_gb != gpu->memory_gb
                       || !text_equal(entry->cuda, gpu->cuda)
                       || gpu->seen_at - entry->seen_at > CONFIRM_AFTER_MS;
        *entry = *gpu;
    }
    return has_changed ? file_save(arena, agent_path(arena, agent, LEARNED_GPUS_FILE), &file_schema,
                                   &file, err)
                       : 0;
}

static void correct_offer(struct arena *arena, struct learned_gpus known, struct offer *offer)
{
    struct learned_gpus own = { 0 };
    struct texts models = { 0 };
    int64_t latest = 0, least_gb = LIMIT_COUNT;

    FOR_EACH (gpu, known) {
        if (text_equal(gpu->offer, offer->name) && text_equal(gpu->gres, offer->gres)) {
            LIST_ADD(arena, own, *gpu);
            latest = MAX(latest, gpu->seen_at);
        }
    }
    FOR_EACH (gpu, own) {
        if (latest - gpu->seen_at <= FORGET_AFTER_MS) {
            texts_add_once(arena, &models, gpu->model);
            least_gb = MIN(least_gb, gpu->memory_gb);
            if (gpu->cuda && strverscmp(gpu->cuda, text_or(offer->cuda, USUAL_CUDA)) < 0)
                offer->cuda = gpu->cuda;
        }
    }
    if (models.count == 1)
        offer->gpu = models.items[0];
    if (models.count > 0)
        offer->gpu_mem_gb = least_gb;
}

void learned_gpus_apply(struct arena *arena, const struct agent *agent, struct offers offers)
{
    struct learned_gpus known;
    struct error ignored; /* the offers then stay as the scheduler describes them */

    load(arena, agent, &known, &ignored);
    FOR_EACH (offer, offers)
        if (offer->gpu)
            correct_offer(arena, known, offer);
}
