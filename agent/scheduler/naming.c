#include "scheduler/naming.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"

const char *as_name(struct arena *arena, const char *text)
{
    char *name =
        (char *)text_format(arena, "%.*s", LIMIT_NAME - 4, text + strcspn(text, LETTERS DIGITS));

    for (char *c = name; *c; c++)
        if (!strchr(LETTERS DIGITS "._-", *c))
            *c = '-';
    return *name ? name : "unnamed";
}

/* The partition's name, and as much more as it takes to tell its offers apart. */
static const char *name_for(struct arena *arena, struct offers offers, const struct offer *offer)
{
    const char *name = offer->partition;
    bool alone = true, model_repeats = false;

    FOR_EACH (other, offers) {
        if (other != offer && text_equal(other->partition, offer->partition)) {
            alone = false;
            model_repeats |= text_equal(other->gpu, offer->gpu);
        }
    }
    if (!alone && offer->gpu)
        name = text_format(arena, "%s-%s", name, offer->gpu);
    if (model_repeats && offer->gpu_mem_gb)
        name = text_format(arena, "%s-%" PRId64 "g", name, offer->gpu_mem_gb);

    const char *stem = name = as_name(arena, text_lower(arena, name));

    for (int number = 2; offer_named(offers, name); number++)
        name = text_format(arena, "%s-%d", stem, number);
    return name;
}

void offers_finish(struct arena *arena, struct offers offers)
{
    FOR_EACH (offer, offers)
        offer->name = name_for(arena, offers, offer);
    FOR_EACH (offer, offers)
        if (!offer->gpu_mem_gb)
            offer->gpu_mem_gb = gpu_least_memory_gb(offer->gpu);
}
