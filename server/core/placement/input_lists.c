#include "core/placement/input_lists.h"

#include <inttypes.h>

#include "berth/base/limits.h"

#define RECORD struct listed_input
const struct schema listed_input_schema = SCHEMA(
    FIELD(job), FIELD(agent_id), FIELD(cluster), FIELD(done), FIELD(revoked), FIELD(is_direct),
    FIELD(has_lost_links), FIELD(has_files), FIELD(problem), FIELD(bytes), FIELD(inherited_bytes));
#undef RECORD

static struct input_source *source_for(struct arena *arena, struct input_sizes *sizes,
                                       const struct listed_input *input)
{
    FOR_EACH (source, sizes->sources)
        if (source->agent_id == input->agent_id)
            return source;
    LIST_ADD(arena, sizes->sources, { input->agent_id, input->cluster });
    return LIST_LAST(sizes->sources);
}

/* The bytes that the directly named jobs wrote are added up. The bytes that they inherited from
 * earlier jobs are not, since those are mostly the same files, with a copy on each job's cluster.
 * So only the largest inherited size counts. */
struct input_sizes input_lists_sizes(struct arena *arena, struct listed_inputs listed)
{
    struct input_sizes sizes = { 0 };
    int64_t most_inherited = 0;

    FOR_EACH (input, listed) {
        int64_t bytes = input->is_direct ? input->bytes : 0;

        if (input->has_files || input->inherited_bytes > 0)
            source_for(arena, &sizes, input)->bytes += bytes;
        sizes.bytes += bytes;
    }
    FOR_EACH (source, sizes.sources) {
        int64_t inherited = 0;

        FOR_EACH (input, listed)
            if (input->is_direct && input->agent_id == source->agent_id)
                inherited = MAX(inherited, input->inherited_bytes);
        source->bytes += inherited;
        most_inherited = MAX(most_inherited, inherited);
    }
    sizes.bytes += most_inherited;
    return sizes;
}

const char *input_lists_problem(struct arena *arena, struct listed_inputs listed, int64_t job)
{
    if (listed.count > LIMIT_INPUTS)
        return text_format(
            arena,
            "it would take the files of more than %d jobs; leave some out with --take ID:none",
            LIMIT_INPUTS);
    FOR_EACH (input, listed) {
        const char *why = !input->done            ? "its agent is revoked"
                          : input->has_lost_links ? "a restore lost what it came after"
                                                  : input->problem;

        if (why && (!job || input->job == job))
            return text_format(
                arena,
                "the files of job %" PRId64
                " on %s cannot be had: %s. Run that job again, or do without them: --take %" PRId64
                ":none",
                input->job, input->cluster, why, input->job);
    }
    return NULL;
}

const char *input_lists_conflict(struct arena *arena, struct listed_inputs listed,
                                 const char *folder)
{
    FOR_EACH (input, listed)
        if (input->has_files)
            return text_format(arena,
                               "a job before it ran in place, so it would run in %s, without the "
                               "files of job %" PRId64
                               "; leave one of the two out with --take ID:none, or name that "
                               "folder with --chdir and read $BERTH_INPUTS",
                               folder, input->job);
    return NULL;
}
