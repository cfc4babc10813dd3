#include "kaldi/request.h"

#include <string.h>
#include <wordexp.h>

#include "berth/model/gpu.h"
#include "berth/os/file.h"
#include "kaldi/grid_engine.h"
#include "script/qsub.h"
#include "script/sbatch.h"

enum dialect {
    AS_SBATCH,
    AS_PBS,
    AS_GRID_ENGINE,
};

/* Each option is a flag with the words that follow it. */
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

/* Groups the words after sbatch or qsub into options, and finds their dialect. The program may be a
 * site's wrapper with such a name, or come after a command such as `env`. */
static int split_options(struct arena *arena, struct texts words, enum dialect *dialect,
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
    *dialect = strstr(program, "sbatch") ? AS_SBATCH : AS_GRID_ENGINE;
    FOR_EACH (option, *options)
        if (*dialect == AS_GRID_ENGINE && is_pbs_only(arena, *option))
            *dialect = AS_PBS;
    return 0;
}

static int read_words(struct arena *arena, enum dialect dialect, struct texts words,
                      struct request *request, struct error *err)
{
    struct directives one = { 0 };

    directives_add_typed(arena, &one, words);
    return (dialect == AS_SBATCH ? sbatch_read : qsub_read)(arena, one, request, err);
}

/* A cmd.sh that was written for queue.pl keeps working with a config for sbatch. */
static bool is_for_grid_engine(enum dialect dialect, struct texts option)
{
    return dialect == AS_GRID_ENGINE || (dialect == AS_SBATCH && is_grid_engine_only(option));
}

static int read_options(struct arena *arena, enum dialect dialect, struct options options,
                        struct request *request, struct kaldi_request *asked, struct error *err)
{
    struct texts native = { 0 };

    FOR_EACH (option, options)
        if (!is_for_grid_engine(dialect, *option))
            texts_add_all(arena, &native, *option);
    request->control.inherits_all = dialect == AS_SBATCH;
    if (native.count > 0 && read_words(arena, dialect, native, request, err) < 0)
        return -1;
    FOR_EACH (option, options)
        if (is_for_grid_engine(dialect, *option)
            && grid_engine_read(arena, *option, request, &asked->max_running, err) < 0)
            return -1;
    return 0;
}

/* The config was written for the cluster that the call runs on, so sbatch options that a spec
 * cannot express are passed on unchanged. A constraint about GPUs is not passed on, since the
 * spec's resources already state it. */
static void find_extras(struct arena *arena, enum dialect dialect, struct kaldi_request *asked)
{
    FOR_EACH (line, asked->header.lines.list) {
        const char *text = line_quoted(arena, line);

        if (line->kind >= LINE_NODES
            || (line->kind == LINE_CONSTRAINT
                && feature_is_about_gpus(arena, text_until(arena, line->value, "&|,"))))
            continue;
        if (dialect == AS_SBATCH && !text_equal(line->option, "--gres"))
            LIST_ADD(arena, asked->extras, text);
        texts_add_once(arena, &asked->header.unused, line->option);
    }
}

int kaldi_request_read(struct arena *arena, const struct kaldi_submission *submission,
                       struct kaldi_request *asked, struct error *err)
{
    struct header *header = &asked->header;
    struct request request = { 0 };
    struct options options = { 0 };
    struct texts words = { 0 };
    enum dialect dialect;

    *asked = (struct kaldi_request){ .max_running = submission->max_running };
    if (expand(arena, submission->line, &words, err) < 0
        || split_options(arena, words, &dialect, &options, err) < 0
        || read_options(arena, dialect, options, &request, asked, err) < 0)
        return fail(err, err->kind, "%s\n    %.1000s", err->text, submission->line);
    request_total(arena, &request, &(struct resources){ .gpus = NONE }, header);
    if (header->resources.gpus > 0 && submission->gpu_mem_gb)
        header->resources.gpu_mem_gb = submission->gpu_mem_gb;

    asked->exports_all = request.control.inherits_all;
    asked->exported = request.control.inherited;
    find_extras(arena, dialect, asked);
    return 0;
}
