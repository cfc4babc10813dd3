#include "script/header.h"

#include "script/qsub.h"
#include "script/sbatch.h"

/* Takes what only the #PBS lines state. Half of each of two shapes would be neither's, so where
 * they differ the user must choose. */
static int merge_shapes(struct arena *arena, struct resources *slurm, const struct resources *pbs,
                        struct error *err)
{
    const struct {
        int64_t *slurm, pbs;
    } figures[] = {
        { &slurm->nodes, pbs->cpus ? pbs->nodes : 0 }, /* else one node is only its default */
        { &slurm->cpus, pbs->cpus },
        { &slurm->gpus, pbs->gpus },
        { &slurm->mem_mib, pbs->mem_mib },
    };

    for (size_t i = 0; i < COUNT(figures); i++)
        if (*figures[i].slurm && figures[i].pbs && *figures[i].slurm != figures[i].pbs)
            return fail(err, ERROR_INVALID,
                        "the #SBATCH lines ask for %s, but the #PBS lines for %s, and sbatch "
                        "obeys both; remove one set, or add #SBATCH --ignore-pbs",
                        resources_describe(arena, slurm), resources_describe(arena, pbs));
    if (!slurm->gpus) {
        slurm->gpu_models = pbs->gpu_models;
        slurm->gpu_mem_gb = pbs->gpu_mem_gb;
    }
    for (size_t i = 0; i < COUNT(figures); i++)
        *figures[i].slurm = MAX(*figures[i].slurm, figures[i].pbs);
    return 0;
}

static bool texts_clash(const char *a, const char *b)
{
    return a && b && !text_equal(a, b);
}

static bool figures_clash(int64_t a, int64_t b)
{
    return a && b && a != b;
}

/* sbatch obeys #PBS lines too, and reads them last. A queue or a path among them was meant for
 * another site, and is left there. */
static int merge(struct arena *arena, struct header *header, const struct header *pbs,
                 const struct directive *first, struct error *err)
{
    struct resources *total = &header->resources;

    if (merge_shapes(arena, total, &pbs->resources, err) < 0)
        return directive_failed(first, err);
    if (texts_clash(header->name, pbs->name) || figures_clash(total->time_s, pbs->resources.time_s)
        || figures_clash(header->array.tasks, pbs->array.tasks))
        directive_warn(arena, first,
                       "the name, time or array of the #PBS lines wins over that of #SBATCH, as "
                       "with sbatch (see its --ignore-pbs)",
                       &header->warnings);
    texts_add_all(arena, &header->warnings, pbs->warnings);
    header->mail = header->mail.moments.count > 0 ? header->mail : pbs->mail;
    header->name = text_or(pbs->name, header->name);
    total->time_s = pbs->resources.time_s ? pbs->resources.time_s : total->time_s;
    header->array = pbs->array.tasks ? pbs->array : header->array;
    return 0;
}

int header_read(struct arena *arena, const char *script, const struct resources *overrides,
                struct header *header, struct error *err)
{
    struct directives sbatch, qsub = { 0 };
    struct request slurm = { 0 }, pbs = { 0 };
    struct header second = { 0 };

    *header = (struct header){ 0 };
    if (directives_find(arena, script, &sbatch_syntax, &sbatch, &slurm.warnings, err) < 0
        || sbatch_read(arena, sbatch, &slurm, err) < 0
        || (!slurm.ignores_pbs
            && directives_find(arena, script, &qsub_syntax, &qsub, &pbs.warnings, err) < 0)
        || (qsub.count > 0 && qsub_read(arena, qsub, &pbs, err) < 0))
        return -1;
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
