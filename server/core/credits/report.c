#include "core/credits/report.h"

#include "berth/base/limits.h"

static struct cost *cost_in(struct arena *arena, struct usage *usage, const char *unit)
{
    FOR_EACH (cost, usage->costs)
        if (text_equal(cost->unit, unit))
            return cost;
    LIST_ADD(arena, usage->costs, { unit });
    return LIST_LAST(usage->costs);
}

struct usage usage_total(struct arena *arena, struct usages rows)
{
    struct usage total = { 0 };

    FOR_EACH (row, rows) {
        total.gpu_hours += row->gpu_hours;
        total.idle_gpu_hours += row->idle_gpu_hours;
        FOR_EACH (cost, row->costs) {
            struct cost *sum = cost_in(arena, &total, cost->unit);

            sum->amount = MIN(sum->amount + cost->amount, LIMIT_AMOUNT * MILLION);
        }
    }
    return total;
}
