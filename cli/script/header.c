/* A header is read in three steps. directives.c finds its lines and splits them into words.
 * sbatch.c or qsub.c reads the words into a struct request, by a table of options. request.c turns
 * the request into totals. This file runs those steps, and merges the results for a script that has
 * both #SBATCH and #PBS lines. */
#include "script/header.h"

#include <string.h>

#include "script/qsub.h"
#include "script/qsub_settings.h"
#include "script/sbatch.h"

/* Adds to SLURM the resources that only the #PBS lines state. Where both sets of lines state a
 * resource and differ, a mixture would be what neither asks for, so the user must choose. */
static int merge_resources(struct arena *arena, struct resources *slurm,
                           const struct resources *pbs, struct error *err)
{
    const struct {
        int64_t *slurm, pbs;
    } pairs[] = {
        /* If the #PBS lines state no CPUs, their node count may be only qsub's default of 1, so it
         * is ignored. */
        { &slurm->nodes, pbs->cpus ? pbs->nodes : 0 },
        { &slurm->cpus, pbs->cpus },
        { &slurm->gpus, pbs->gpus },
        { &slurm->mem_mib, pbs->mem_mib },
    };

    for (size_t i = 0; i < COUNT(pairs); i++)
        if (*pairs[i].slurm && pairs[i].pbs && *pairs[i].slurm != pairs[i].pbs)
            return fail(err, ERROR_INVALID,
                        "the #SBATCH lines ask for %s, but the #PBS lines for %s, and sbatch "
                        "obeys both; remove one set, or add #SBATCH --ignore-pbs",
                        resources_describe(arena, slurm), resources_describe(arena, pbs));
    if (!slurm->gpus) {
        slurm->gpu_models = pbs->gpu_models;
        slurm->gpu_mem_gb = pbs->gpu_mem_gb;
    }
    for (size_t i = 0; i < COUNT(pairs); i++)
        *pairs[i].slurm = MAX(*pairs[i].slurm, pairs[i].pbs);
    return 0;
}

static bool texts_clash(const char *a, const char *b)
{
    return a && b && !text_equal(a, b);
}

static bool numbers_clash(int64_t a, int64_t b)
{
    return a && b && a != b;
}

/* Merges the PBS header into HEADER, which is from the #SBATCH lines. sbatch obeys #PBS lines too,
 * and reads them last. The queue and the paths in the #PBS lines were meant for another site, so
 * they are not taken over. */
static int merge(struct arena *arena, struct header *header, const struct header *pbs,
                 const struct directive *first, struct error *err)
{
    struct resources *total = &header->resources;

    if (merge_resources(arena, total, &pbs->resources, err) < 0)
        return directive_failed(first, err);
    if (texts_clash(header->name, pbs->name) || numbers_clash(total->time_s, pbs->resources.time_s)
        || numbers_clash(header->array.tasks, pbs->array.tasks))
        directive_warn(arena, first,
                       "the name, time or array of the #PBS lines wins over that of #SBATCH, as "
                       "with sbatch (see its --ignore-pbs)",
                       &header->warnings);
    texts_add_all(arena, &header->warnings, pbs->warnings);
    header->mail = header->mail.events.count > 0 ? header->mail : pbs->mail;
    header->name = text_or(pbs->name, header->name);
    total->time_s = pbs->resources.time_s ? pbs->resources.time_s : total->time_s;
    header->array = pbs->array.tasks ? pbs->array : header->array;
    texts_add_all(arena, &header->variables, pbs->variables);
    header->control.begin = text_or(header->control.begin, pbs->control.begin);
    header->control.hold |= pbs->control.hold;
    if (header->control.dependencies.count == 0) {
        header->control.dependencies = pbs->control.dependencies;
        header->control.has_berth_ids = false;
    }
    return 0;
}

static bool uses_gpus(struct arena *arena, const char *script)
{
    static const char *const signs[] = {
        "cuda",      "nvidia-smi",        "rocm-smi",       "nccl_",
        "torchrun",  "torch.distributed", "nproc_per_node", "nproc-per-node",
        "deepspeed", "accelerate launch", " --nv ",         "--gpu"
    };
    struct texts lines = text_words(arena, text_lower(arena, script), "\n");

    FOR_EACH (line, lines)
        if (text_has_any(text_until(arena, *line, "#"), signs, COUNT(signs)))
            return true;
    return false;
}

/* Unless it is told otherwise, qsub writes a file for each output stream in the current folder. */
static int read_for_qsub(struct arena *arena, const char *script, struct texts typed,
                         struct request *pbs, struct error *err)
{
    struct directives qsub, sbatch;

    if (directives_find(arena, script, &qsub_syntax, &qsub, &pbs->warnings, err) < 0)
        return -1;
    if (qsub.count == 0
        && directives_find(arena, script, &sbatch_syntax, &sbatch, &pbs->warnings, err) == 0
        && sbatch.count > 0)
        return fail(err, ERROR_INVALID, "qsub would ignore its #SBATCH lines; use `berth sbatch`");
    directives_add_typed(arena, &qsub, typed);
    pbs->script_options.output = pbs->script_options.error = ".";
    return qsub_read(arena, qsub, pbs, err);
}

static int read_totals(struct arena *arena, const char *script, const struct typed_options *typed,
                       const struct resources *overrides, struct header *header, struct error *err)
{
    struct directives sbatch = { 0 }, qsub = { 0 };
    struct request slurm = { 0 }, pbs = { 0 };
    struct header second = { 0 };

    if (typed && typed->for_qsub) {
        if (read_for_qsub(arena, script, typed->words, &pbs, err) < 0)
            return -1;
    } else {
        if (directives_find(arena, script, &sbatch_syntax, &sbatch, &slurm.warnings, err) < 0)
            return -1;
        if (typed)
            directives_add_typed(arena, &sbatch, typed->words);
        if (sbatch_read(arena, sbatch, &slurm, err) < 0
            || (!slurm.ignores_pbs
                && directives_find(arena, script, &qsub_syntax, &qsub, &pbs.warnings, err) < 0)
            || (qsub.count > 0 && qsub_read(arena, qsub, &pbs, err) < 0))
            return -1;
    }
    if (sbatch.count == 0) {
        texts_add_all(arena, &pbs.warnings, slurm.warnings);
        request_total(arena, &pbs, overrides, header);
        return 0;
    }
    request_total(arena, &slurm, overrides, header);
    if (qsub.count == 0)
        return 0;
    request_total(arena, &pbs, overrides, &second);
    return merge(arena, header, &second, &qsub.items[0], err);
}

size_t header_count_options(struct arena *arena, bool for_qsub, struct texts words)
{
    size_t at = 0;

    while (at < words.count && *words.items[at] == '-'
           && !texts_have(TEXTS("-", "--"), words.items[at]))
        at += 1
              + (for_qsub ? qsub_takes_next(words.items[at])
                          : sbatch_takes_next(arena, words.items[at]));
    return MIN(at, words.count);
}

int header_read_with(struct arena *arena, const char *script, const struct typed_options *typed,
                     const struct resources *overrides, struct header *header, struct error *err)
{
    *header = (struct header){ 0 };
    if (read_totals(arena, script, typed, overrides, header, err) < 0)
        return -1;
    header->lines.gpus_unsaid &= header->resources.gpus == header->lines.stated.gpus;
    header->lines.uses_gpus = header->lines.gpus_unsaid && uses_gpus(arena, script);
    return 0;
}

int header_read(struct arena *arena, const char *script, const struct resources *overrides,
                struct header *header, struct error *err)
{
    return header_read_with(arena, script, NULL, overrides, header, err);
}
