#include "scheduler/backends/backends.h"

#include <stdlib.h>

#include "berth/os/file.h"

/* A new back end gets a row here. Detection tries them in this order. */
static const struct scheduler *const schedulers[] = { &slurm_scheduler, &torque_scheduler,
                                                      &pbspro_scheduler, &local_scheduler };

int scheduler_named(struct arena *arena, const char *name, const struct scheduler **scheduler,
                    struct error *err)
{
    struct texts names = { 0 };

    for (size_t i = 0; i < COUNT(schedulers); i++) {
        *scheduler = schedulers[i];
        if (text_equal(schedulers[i]->name, name))
            return 0;
        LIST_ADD(arena, names, schedulers[i]->name);
    }
    return fail(err, ERROR_INVALID,
                "'%.80s' is not one of the schedulers that this version knows: %s", name,
                texts_join(arena, names, ", "));
}

struct candidates {
    LIST_OF(struct agent);
};

/* Adds the back ends whose probe_program the PATH finds in FOLDER. */
static void add_candidates(struct arena *arena, const char *folder, struct candidates *candidates)
{
    for (size_t i = 0; i < COUNT(schedulers); i++) {
        const struct scheduler *scheduler = schedulers[i];
        const struct agent agent = { .scheduler = scheduler };

        if (scheduler->probe_program
            && text_equal(file_find_program(arena, scheduler->probe_program),
                          path_join(arena, folder, scheduler->probe_program))
            && (!scheduler->recognise || scheduler->recognise(arena, &agent)))
            LIST_ADD(arena, *candidates, agent);
    }
}

/* A site that has changed its scheduler often keeps the commands of the old one. */
const struct scheduler *scheduler_detect(struct arena *arena)
{
    struct texts path = text_words(arena, text_or(getenv("PATH"), "/usr/bin:/bin"), ":");
    struct texts folders = { 0 };
    struct candidates candidates = { 0 };
    struct error ignored;

    FOR_EACH (folder, path)
        texts_add_once(arena, &folders, *folder);
    FOR_EACH (folder, folders)
        add_candidates(arena, *folder, &candidates);
    FOR_EACH (agent, candidates)
        if (candidates.count > 1 && agent->scheduler->discover(arena, agent, &ignored) >= 0)
            return agent->scheduler;
    return candidates.count > 0 ? candidates.items[0].scheduler : &local_scheduler;
}
