#include "core/placement/reasons.h"

#include <string.h>

#define LONG_REASON 80

/* In lines such as "yen: WHY", replaces a long WHY that repeats the line before with "the same". */
static void shorten_repeats(struct arena *arena, struct texts lines)
{
    const char *last = NULL;

    FOR_EACH (line, lines) {
        const char *why = text_or(strchr(*line, ':'), "");

        if (text_equal(why, last) && strlen(why) > LONG_REASON)
            *line = text_format(arena, "%s: the same", text_until(arena, *line, ":"));
        last = why;
    }
}

struct texts placement_reasons(struct arena *arena, struct choices choices)
{
    struct texts reasons = { 0 };

    FOR_EACH (choice, choices) {
        const struct choice_view *view = &choice->view;
        bool for_cluster = true; /* offers are named only if their reasons differ */

        FOR_EACH (other, choices)
            if (text_equal(other->view.cluster, view->cluster)
                && other->view.availability == view->availability)
                for_cluster &= text_equal(other->view.reason, view->reason);
        if (view->availability == choices.items[0].view.availability)
            texts_add_once(arena, &reasons,
                           text_format(arena, "%s%s%s: %s", view->cluster, for_cluster ? "" : "/",
                                       for_cluster ? "" : view->offer.name, view->reason));
    }
    texts_sort(&reasons);
    shorten_repeats(arena, reasons);
    return reasons;
}

int placement_check(struct arena *arena, struct choices choices, struct error *err)
{
    if (choices.count == 0)
        return fail(err, ERROR_REFUSED,
                    "the lab has no cluster yet; add one with `berth connect USER@HOST`");
    if (choices.items[0].view.availability == AVAILABILITY_NEVER)
        return fail(err, ERROR_REFUSED, "no cluster can run this job:\n  %s",
                    texts_join(arena, placement_reasons(arena, choices), "\n  "));
    return 0;
}
