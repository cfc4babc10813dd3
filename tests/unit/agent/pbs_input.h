/* Gives the readers of PBS a whole text, as the agent gives them a command's lines. */
#ifndef TESTS_UNIT_AGENT_PBS_INPUT_H
#define TESTS_UNIT_AGENT_PBS_INPUT_H

#include "scheduler/pbs/variant.h"

/* What `qstat -Qf`, pbsnodes and `qstat -f` printed. */
struct pbs_answers {
    const char *queues, *nodes, *jobs;
};

static inline void feed_lines(struct arena *memory, const char *output, struct line_reader reader)
{
    struct texts lines = text_split(memory, text_or(output, ""), '\n');

    FOR_EACH (line, lines)
        reader.take(reader.context, *line);
}

static inline void feed_stanzas(struct arena *memory, const char *output,
                                struct stanza_reader reader)
{
    feed_lines(memory, output, (struct line_reader){ stanza_reader_add, &reader });
    stanza_reader_end(&reader);
}

struct kept_stanzas {
    struct arena *arena;
    struct stanzas all;
};

static inline void keep_stanza(void *context, struct arena *scratch, const struct stanza *stanza)
{
    struct kept_stanzas *kept = context;

    LIST_ADD(kept->arena, kept->all, stanza_copy(kept->arena, stanza));
}

static inline struct stanzas stanzas_of(struct arena *memory, const char *output, const char *label)
{
    struct kept_stanzas kept = { memory };

    feed_stanzas(memory, output, (struct stanza_reader){ label, keep_stanza, &kept });
    return kept.all;
}

/* As the user ada sees it. */
static inline struct pbs_server server_from(struct arena *memory, const struct pbs_variant *variant,
                                            struct pbs_answers answers)
{
    struct pbs_load *load = arena_alloc(memory, sizeof *load);
    struct pbs_server server = pbs_server_make(memory, variant);

    *load = pbs_load_make(memory, variant, "ada");
    server.load = load;
    LIST_ADD(memory, server.addresses, "");
    feed_stanzas(memory, answers.jobs, (struct stanza_reader){ "Job Id: ", pbs_add_job, load });
    feed_stanzas(memory, answers.queues,
                 (struct stanza_reader){ "Queue: ", pbs_add_queue, &server });
    feed_stanzas(memory, answers.nodes, (struct stanza_reader){ "", pbs_add_node, &server });
    return server;
}

#endif
