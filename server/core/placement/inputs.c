#include "core/placement/inputs.h"

#define BYTES_A_SECOND (20 * MIB)

int64_t inputs_missing(const struct job_set *set, const struct lab_agent *agent)
{
    FOR_EACH (source, set->inputs.sources)
        if (source->agent_id == agent->agent_id)
            return MAX(0, set->inputs.bytes - source->bytes);
    return set->inputs.bytes;
}

static const struct input_source *largest_source(const struct job_set *set)
{
    const struct input_source *largest = NULL;

    FOR_EACH (source, set->inputs.sources)
        largest = !largest || source->bytes > largest->bytes ? source : largest;
    return largest;
}

int64_t inputs_least_missing(const struct job_set *set)
{
    const struct input_source *largest = largest_source(set);

    return largest ? MAX(0, set->inputs.bytes - largest->bytes) : 0;
}

const char *inputs_cluster(const struct job_set *set)
{
    const struct input_source *largest = largest_source(set);

    return largest ? largest->cluster : "no cluster";
}

const char *inputs_why_not(struct arena *arena, const struct lab *lab, const struct job_set *set,
                           const struct lab_agent *agent)
{
    FOR_EACH (source, set->inputs.sources) {
        const struct lab_agent *source_agent = lab_agent_find(lab, source->agent_id);

        if (source->agent_id == agent->agent_id)
            continue;
        if (source_agent && source_agent->survey.keeps_outputs)
            return text_format(arena,
                               "it takes files from %s, which lets none leave (`export: no`)",
                               source->cluster);
        if (agent->survey.signers.count > 0)
            return text_format(arena,
                               "its agent runs only signed jobs, and so takes no files from %s",
                               source->cluster);
    }
    return NULL;
}

int64_t transfer_seconds(int64_t bytes)
{
    return bytes / BYTES_A_SECOND;
}
