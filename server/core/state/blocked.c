#include "core/state/blocked.h"

#include "berth/base/clock.h"

static struct event restore_event(struct arena *arena, const struct restore_block *block)
{
    if (block->awaited_clusters.count > 0)
        return (struct event){
            EVENT_WAIT,
            .reason = text_format(arena,
                                  "blocked since a restore, until the agent on %s has said whether "
                                  "it ran (see `berth recovery`)",
                                  texts_join(arena, block->awaited_clusters, " and "))
        };
    if (block->spec_is_lost)
        return (struct event){ EVENT_MARK_LOST,
                               .reason = "its script was lost in a restore; submit it again" };
    return (struct event){ EVENT_MARK_LOST,
                           .reason = text_format(
                               arena, "given up by %s after a restore: it may have run on %s",
                               block->given_up_by, block->given_up_cluster) };
}

bool blocked_event(struct arena *arena, const struct job_set *set, struct event *event)
{
    if (job_set_is_blocked_by_restore(set))
        *event = restore_event(arena, &set->restore);
    else if (set->held)
        *event = (struct event){ EVENT_WAIT, .reason = "held, until `berth release`" };
    else if (set->too_early)
        *event = (struct event){ EVENT_WAIT,
                                 .reason = text_format(arena, "it begins at %s",
                                                       clock_format(arena, set->policy.begin_at)) };
    else
        return false;
    return true;
}
