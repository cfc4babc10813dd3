#include "jobs/chain.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "store/jobs.h"

struct link {
    struct reference reference;
    struct progress progress;
};

struct links {
    LIST_OF(struct link);
};

static int read_links(struct tx *tx, const struct policy *policy, struct links *links,
                      struct error *err)
{
    *links = (struct links){ 0 };
    if (policy->from)
        LIST_ADD(tx->arena, *links, { .reference.job = policy->from });
    FOR_EACH (id, policy->after) {
        LIST_ADD(tx->arena, *links, { 0 });
        if (parse_reference(tx->arena, *id, &LIST_LAST(*links)->reference, err) < 0)
            return -1;
    }
    FOR_EACH (link, *links)
        if (store_progress(tx, link->reference, &link->progress, err) < 0)
            return -1;
    return 0;
}

int chain_check(struct tx *tx, const struct policy *policy, struct error *err)
{
    struct links links;

    if (read_links(tx, policy, &links, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? fail(err, ERROR_REFUSED, "--after: %s", err->text)
                                            : -1;
    return 0;
}

static const char *why_broken(struct arena *arena, const struct link *link)
{
    static const char *const endings[] = {
        [JOB_FAILED] = "failed",
        [JOB_TIMEOUT] = "timed out",
        [JOB_CANCELLED] = "was cancelled",
        [JOB_LOST] = "was lost",
    };
    const char *group =
        link->reference.group ? text_format(arena, " of g%" PRId64, link->reference.group) : "";

    return text_format(arena, "its dependency, job %" PRId64 "%s, %s", link->progress.id, group,
                       endings[link->progress.state]);
}

static int unblock(struct tx *tx, const struct party *party, struct error *err)
{
    struct last_seat seat = { 0 };

    if ((party->policy.from && store_last_seat(tx, party->policy.from, &seat, err) < 0)
        || store_party_unblock(tx, party, seat.cluster, seat.folder, err) < 0)
        return -1;
    return 1;
}

int chain_advance(struct tx *tx, struct party *party, struct error *err)
{
    struct texts awaited = { 0 };
    struct links links;

    if (read_links(tx, &party->policy, &links, err) < 0)
        return -1;
    FOR_EACH (link, links) {
        struct reference id = link->reference;

        if (link->progress.state > JOB_SUCCEEDED)
            return party_apply(
                tx, party, (struct event){ EVENT_CANCEL, .reason = why_broken(tx->arena, link) },
                err);
        if (link->progress.state < JOB_SUCCEEDED && awaited.count < 10)
            texts_add_once(
                tx->arena, &awaited,
                text_format(tx->arena, id.group ? "g%" PRId64 : "job %" PRId64, id.group + id.job));
    }
    if (awaited.count == 0)
        return unblock(tx, party, err);
    const char *reason =
        text_format(tx->arena, "comes after %s", texts_join(tx->arena, awaited, ", "));

    return party_apply(tx, party, (struct event){ EVENT_HOLD_BACK, .reason = reason }, err);
}
