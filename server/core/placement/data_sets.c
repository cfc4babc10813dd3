#include "core/placement/data_sets.h"

const char *data_why_unusable(struct arena *arena, const struct data_need *need, bool is_new)
{
    if (need->state == DATA_UNKNOWN)
        return text_format(arena,
                           "there is no data set %s, or it is not shared; see `berth data ls`",
                           need->reference);
    if (need->state == DATA_GONE || (need->state == DATA_REMOVED && is_new))
        return text_format(arena,
                           "the data set %s is gone: that version was removed, or has expired. "
                           "--data %s takes the newest",
                           need->reference, text_until(arena, need->reference, ":"));
    return NULL;
}

static const char *why_not_version(struct arena *arena, const struct data_version *version,
                                   const struct lab_agent *agent)
{
    const struct data_place *place = data_place_on(version->places, agent->cluster);
    const char *problem = place ? NULL : data_why_no_copy(arena, version, agent->cluster);

    if (place && *place->path == '~' && !place->full_path)
        return text_format(arena, "its agent has yet to look at the data set %s",
                           version->reference);
    if (problem || agent->survey.signers.count == 0
        || texts_have(agent->survey.signers, place ? place->signer : version->signer))
        return problem;
    if (!place && version->source)
        return text_format(arena, "its agent runs only signed jobs, and so takes no data from %s",
                           version->source);
    return text_format(arena,
                       "its agent takes only data that one of its `signers` has signed; %s %s "
                       "again, on a machine that has such a key",
                       place ? "add" : "push", data_name(arena, version->reference));
}

const char *data_why_not(struct arena *arena, const struct job_set *set,
                         const struct lab_agent *agent)
{
    FOR_EACH (name, set->needs.data)
        if (!data_is_version(*name) && !texts_have(agent->survey.data, *name))
            return text_format(arena, "has no data set %s; see `berth data ls`", *name);
    FOR_EACH (need, set->data) {
        const char *problem = data_why_unusable(arena, need, false);

        if (problem || (problem = why_not_version(arena, &need->version, agent)))
            return problem;
    }
    return NULL;
}

int64_t data_missing_bytes(const struct job_set *set, const struct lab_agent *agent)
{
    int64_t total = 0;

    FOR_EACH (need, set->data) {
        bool is_there = data_place_on(need->version.places, agent->cluster);
        int64_t missing = is_there ? 0 : need->version.bytes;

        FOR_EACH (copy, need->copies)
            if (copy->agent_id == agent->agent_id)
                missing = MIN(missing, copy->missing_bytes);
        total += missing;
    }
    return total;
}
