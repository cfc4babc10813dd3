#include "kaldi/demand.h"

#include <string.h>
#include <wordexp.h>

#include "berth/os/file.h"
#include "kaldi/grid_engine.h"
#include "script/qsub.h"
#include "script/sbatch.h"

enum reading {
    AS_SBATCH,
    AS_PBS,
    AS_GRID_ENGINE,
};

/* Each is a flag with the words that follow it. */
struct options {
    LIST_OF(struct texts);
};

static int expand(struct arena *arena, const char *line, struct texts *words, struct error *err)
{
    wordexp_t found = { 0 };

    if (wordexp(line, &found, WRDE_NOCMD) != 0)
        return fail(err, ERROR_INVALID,
                    "Berth runs no shell for the config's command, so it can have no $(...), and "
                    "any of | & ; < > ( ) { } must be in closed quotes");
    for (size_t i = 0; i < found.we_wordc; i++)
        LIST_ADD(arena, *words, text_copy(arena, found.we_wordv[i]));
    wordfree(&found);
    return 0;
}

/* The program may be a site's wrapper, or come after `env` and its like. */
static int split_options(struct arena *arena, struct texts words, enum reading *reading,
                         struct options *options, struct error *err)
{
    const char *program = NULL;

    FOR_EACH (word, words) {
        if (!program) {
            if (strstr(path_base(*word), "sbatch") || strstr(path_base(*word), "qsub"))
                program = path_base(*word);
            continue;
        }
        if (options->count == 0 || (**word == '-' && !text_made_of(*word + 1, DIGITS)))
            LIST_ADD(arena, *options, { 0 });
        LIST_ADD(arena, *LIST_LAST(*options), *word);
    }
    if (!program)
        return fail(err, ERROR_INVALID, "the config's command must be sbatch or qsub");
    *reading = strstr(program, "sbatch") ? AS_SBATCH : AS_GRID_ENGINE;
    FOR_EACH (option, *options)
        if (*reading == AS_GRID_ENGINE && grid_engine_disowns(arena, *option))
            *reading = AS_PBS;
    return 0;
}

/* The header readers quote a script's line, and there is none. */
static const char *without_line(struct arena *arena, const char *message)
{
    return text_until(arena, text_or(text_after(message, "line 0: "), message), "\n");
}

static int read_words(struct arena *arena, enum reading reading, struct texts words,
                      struct request *request, struct error *err)
{
    struct directives one = { 0 };

    LIST_ADD(arena, one, { .line = texts_join(arena, words, " "), .comment = "" });
    texts_add_all(arena, &one.items->words, words);
    if ((reading == AS_SBATCH ? sbatch_read : qsub_read)(arena, one, request, err) < 0)
        return fail(err, err->kind, "%s", without_line(arena, err->text));
    return 0;
}

/* A cmd.sh that was written for queue.pl keeps working with a config for sbatch. */
static bool is_for_grid_engine(enum reading reading, struct texts option)
{
    return reading == AS_GRID_ENGINE || (reading == AS_SBATCH && grid_engine_claims(option));
}

static int read_options(struct arena *arena, enum reading reading, struct options options,
                        struct request *request, struct demand *demand, struct error *err)
{
    struct texts native = { 0 };

    FOR_EACH (option, options)
        if (!is_for_grid_engine(reading, *option))
            texts_add_all(arena, &native, *option);
    if (native.count > 0 && read_words(arena, reading, native, request, err) < 0)
        return -1;
    FOR_EACH (option, options)
        if (is_for_grid_engine(reading, *option)
            && grid_engine_read(arena, *option, request, &demand->max_running, err) < 0)
            return -1;
    return 0;
}

/* The header readers keep only the variables that have a value. */
static void find_exports(struct arena *arena, enum reading reading, struct options options,
                         struct demand *demand)
{
    struct texts names = { 0 };

    if (reading == AS_SBATCH)
        LIST_ADD(arena, names, "ALL");
    FOR_EACH (option, options) {
        const char *text = texts_join(arena, *option, "=");
        const char *list = text_after(text, reading == AS_SBATCH ? "--export=" : "-v=");

        if (list && reading == AS_SBATCH)
            names.count = 0;
        if (list)
            texts_add_all(arena, &names, text_words(arena, list, ","));
        demand->exports_all |= text_equal(text, "-V");
    }
    demand->exports_all |= texts_have(names, "ALL");
    FOR_EACH (name, names)
        if (!strchr(*name, '='))
            LIST_ADD(arena, demand->exported, *name);
}

static const char *as_directive(struct arena *arena, struct texts option)
{
    struct buf text = { .arena = arena };

    FOR_EACH (word, option) {
        buf_printf(&text, "%s", word == option.items ? "" : " ");
        for (const char *c = *word; *c; c++)
            buf_printf(&text, "%s%c", strchr(" \\'\"#", *c) ? "\\" : "", *c);
    }
    return buf_text(&text);
}

/* A script may come from another site, so its --exclude or --reservation is dropped. A config is
 * for this very cluster, so these are kept, but for those that would take the job from the agent.
 */
static void find_extras(struct arena *arena, struct options options, struct demand *demand)
{
    struct texts barred = TEXTS("--wait", "--wrap", "--cluster", "--clusters", "--uid", "--gid");
    const struct resources no_overrides = { .gpus = NONE };
    struct error unheeded; /* all of them have been read before */

    FOR_EACH (option, options) {
        struct request request = { 0 };
        struct header alone = { 0 };
        bool is_extra = false;

        if (grid_engine_claims(*option)
            || read_words(arena, AS_SBATCH, *option, &request, &unheeded) < 0)
            continue;
        request_total(arena, &request, &no_overrides, &alone);
        FOR_EACH (name, alone.unused)
            is_extra |= texts_have(demand->header.unused, *name) && !texts_have(barred, *name);
        if (is_extra)
            LIST_ADD(arena, demand->extras, as_directive(arena, *option));
    }
}

int demand_read(struct arena *arena, const struct kaldi_order *order, struct demand *demand,
                struct error *err)
{
    struct header *header = &demand->header;
    struct request request = { 0 };
    struct options options = { 0 };
    struct texts words = { 0 };
    enum reading reading;

    *demand = (struct demand){ .max_running = order->max_running };
    if (expand(arena, order->line, &words, err) < 0
        || split_options(arena, words, &reading, &options, err) < 0
        || read_options(arena, reading, options, &request, demand, err) < 0)
        return fail(err, err->kind, "%s\n    %.1000s", err->text, order->line);
    request_total(arena, &request, &(struct resources){ .gpus = NONE }, header);
    if (header->resources.gpus > 0 && order->gpu_mem_gb)
        header->resources.gpu_mem_gb = order->gpu_mem_gb;
    FOR_EACH (warning, header->warnings)
        *warning = without_line(arena, *warning);
    find_exports(arena, reading, options, demand);
    if (reading == AS_SBATCH)
        find_extras(arena, options, demand);
    return 0;
}
