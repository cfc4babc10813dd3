#include "scheduler/pbs/load.h"

#include <string.h>

#include "scheduler/pbs/variant.h"

/* If there are more demands than MOST_DEMANDS, or a job's wants are longer than LONGEST_WANTS, the
 * job counts as waiting for any node of its queue. */
#define MOST_DEMANDS 5000
#define LONGEST_WANTS 200

struct texts pbs_wants(struct arena *arena, const char *request)
{
    struct texts modes = TEXTS("shared", "exclusive", "exclusive_process", "exclusive_thread",
                               "default", "reseterr"); /* TORQUE's GPU modes */
    struct texts words = text_words(arena, text_lower(arena, request), ":,+ \"'"), wants = { 0 };

    FOR_EACH (word, words) {
        const char *want = text_or(text_after(*word, "feature="), *word);

        if (!text_made_of(want, DIGITS) && !pbs_is_amount(pbs_past(want, "="))
            && !texts_have(modes, want))
            texts_add_once(arena, &wants, want);
    }
    return wants;
}

struct pbs_load pbs_load_make(struct arena *arena, const struct pbs_variant *variant,
                              const char *user)
{
    return (struct pbs_load){ arena, variant, user, .demand_by_request = name_map_make(arena),
                              .use_by_number = name_map_make(arena) };
}

static const char *demand_key(struct arena *arena, const char *queue, bool needs_gpus,
                              const char *wants)
{
    return text_format(arena, "%s %d %s", queue, needs_gpus, wants);
}

static struct pbs_demand *demand_for(struct pbs_load *load, struct arena *scratch,
                                     const char *queue, const struct pbs_request *request)
{
    const char *wants = texts_join(scratch, request->wants, ":");
    bool needs_gpus = request->gpus > 0;
    const char *key = demand_key(scratch, queue, needs_gpus, wants);

    if (name_map_get(load->demand_by_request, key) == NONE
        && (load->demands.count >= MOST_DEMANDS || strlen(wants) > LONGEST_WANTS)) {
        wants = "";
        key = demand_key(scratch, queue, needs_gpus, wants);
    }
    size_t index = name_map_get_or_set(load->demand_by_request, key, load->demands.count);

    if (index == load->demands.count)
        LIST_ADD(
            load->arena, load->demands,
            { text_copy(load->arena, queue), text_words(load->arena, wants, ":"), needs_gpus });
    return &load->demands.items[index];
}

static void add_use(struct pbs_load *load, struct arena *scratch, const struct stanza *job,
                    const char *number)
{
    int64_t nodes = MAX(1, stanza_count(scratch, job, "Resource_List.nodect"));

    name_map_set(load->use_by_number, number, (int64_t)load->uses.count);
    LIST_ADD(load->arena, load->uses,
             { stanza_text(load->arena, job, "exec_gpus"),
               stanza_mib(scratch, job, "Resource_List.mem") / nodes });
}

void pbs_add_job(void *context, struct arena *scratch, const struct stanza *job)
{
    struct pbs_load *load = context;
    const char *state = stanza_text(scratch, job, "job_state");
    const char *comment = stanza_text(scratch, job, "comment");
    const char *number = text_until(scratch, job->name, ".");
    bool is_own =
        text_equal(text_until(scratch, stanza_text(scratch, job, "Job_Owner"), "@"), load->user);
    struct pbs_request request = { .queued = text_equal(state, "Q"),
                                   .running = texts_have(TEXTS("R", "E"), state) };

    load->shows_others |= !is_own;
    if (texts_have(TEXTS("C", "F"), state))
        return;
    load->variant->read_request(scratch, job, &request);
    if (load->variant->nodes_list_only_jobs && (request.running || text_equal(state, "S")))
        add_use(load, scratch, job, number);
    if (strstr(comment, "Can Never Run") || strstr(comment, "limit")
        || name_map_get(load->blocked, number) != NONE)
        request.queued = 0;
    int64_t own_gpus = is_own ? request.running * request.gpus : 0;

    if (!request.queued && !own_gpus)
        return;
    struct pbs_demand *demand =
        demand_for(load, scratch, stanza_text(scratch, job, "queue"), &request);

    demand->waiting += request.queued;
    demand->own_gpus = MIN(demand->own_gpus + own_gpus, INT32_MAX);
}

const struct pbs_use *pbs_find_use(struct arena *arena, const struct pbs_load *load, const char *id)
{
    int64_t index = name_map_get(load->use_by_number, text_until(arena, id, "."));

    return index == NONE ? NULL : &load->uses.items[index];
}
