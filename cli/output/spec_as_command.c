#include "output/spec_as_command.h"
#include "berth/base/clock.h"

#include <inttypes.h>

/* This and the next two functions add nothing for an empty value. */

static void add(struct arena *arena, struct texts *words, const char *option, const char *value)
{
    if (value && *value)
        texts_add_all(arena, words, TEXTS(option, value));
}

static void add_each(struct arena *arena, struct texts *words, const char *option,
                     struct texts values)
{
    FOR_EACH (value, values)
        add(arena, words, option, *value);
}

static void add_number(struct arena *arena, struct texts *words, const char *option, int64_t number,
                       const char *unit)
{
    add(arena, words, option, number ? text_format(arena, "%" PRId64 "%s", number, unit) : NULL);
}

static void add_resources(struct arena *arena, struct texts *words, const struct resources *asked)
{
    bool in_gib = asked->mem_mib % 1024 == 0;

    add_number(arena, words, "--gpus", asked->gpus, "");
    add(arena, words, "--gpu", texts_join(arena, asked->gpu_models, ","));
    add_number(arena, words, "--gpu-mem", asked->gpu_mem_gb, "G");
    add_number(arena, words, "--cpus", asked->cpus, "");
    add_number(arena, words, "--mem", asked->mem_mib / (in_gib ? 1024 : 1), in_gib ? "G" : "M");
    add_number(arena, words, "--nodes", asked->nodes, "");
    add(arena, words, "--time", asked->time_s ? format_duration(arena, asked->time_s) : NULL);
}

static void add_scheduling(struct arena *arena, struct texts *words, const struct spec *spec)
{
    add(arena, words, "--array", spec->tasks.array);
    add_each(arena, words, "--sweep", spec->tasks.sweeps);
    add_number(arena, words, "--pack", spec->tasks.pack, "");
    add_number(arena, words, "--race", spec->policy.race, "");
    add(arena, words, "--prefer", spec->policy.prefer);
    add(arena, words, "--after", texts_join(arena, spec->policy.after, ","));
    add(arena, words, "--after-any", texts_join(arena, spec->policy.after_any, ","));
    add(arena, words, "--after-fail", texts_join(arena, spec->policy.after_fail, ","));
    add(arena, words, "--begin",
        spec->policy.begin_at ? clock_format(arena, spec->policy.begin_at) : NULL);
    add_number(arena, words, "--retry", spec->policy.retry, "");
    add_number(arena, words, "--resume", spec->policy.resume, "");
    add(arena, words, "--signal", spec->script_options.signal);
}

struct texts spec_as_options(struct arena *arena, const struct spec *spec)
{
    struct texts words = { 0 };

    add_resources(arena, &words, &spec->resources);
    add(arena, &words, "--time", spec->needs.longest && !spec->resources.time_s ? "0" : NULL);
    add(arena, &words, "--cluster", texts_join(arena, spec->clusters, ","));
    add(arena, &words, "--offer", spec->needs.offer);
    add(arena, &words, "--account", spec->needs.account);
    add_each(arena, &words, "--option", spec->options);
    add(arena, &words, "--env", spec->needs.env);
    add(arena, &words, "--data", texts_join(arena, spec->needs.data, ","));
    add_each(arena, &words, "--set", spec->variables);
    add_each(arena, &words, "--secret", spec->secrets);
    add(arena, &words, "--chdir", spec->chdir);
    add_number(arena, &words, "--from", spec->policy.from, "");
    add(arena, &words, "--from", texts_join(arena, spec->policy.files_of, ","));
    add_number(arena, &words, "--from", spec->policy.continues, "");
    add_each(arena, &words, "--take", spec->policy.takes);
    add_each(arena, &words, "--fetch", spec->fetch);
    add_scheduling(arena, &words, spec);
    if (spec->policy.move)
        LIST_ADD(arena, words, "--move");
    if (spec->needs.preemptible)
        LIST_ADD(arena, words, "--preemptible");
    if (spec->private)
        LIST_ADD(arena, words, "--private");
    return words;
}

struct texts spec_as_words(struct arena *arena, const struct spec *spec)
{
    struct texts words = { 0 };

    if (spec->script_path)
        LIST_ADD(arena, words, spec_script_from_start(arena, spec));
    texts_add_all(arena, &words, spec->argv);
    return words;
}

const char *spec_as_command(struct arena *arena, const struct spec *spec)
{
    return quote_words(arena, spec_as_words(arena, spec));
}

const char *quote_words(struct arena *arena, struct texts words)
{
    struct texts quoted = { 0 };

    FOR_EACH (word, words)
        LIST_ADD(arena, quoted, text_quote(arena, *word));
    return texts_join(arena, quoted, " ");
}
