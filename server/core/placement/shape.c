#include "core/placement/shape.h"

#include <string.h>

#include "berth/model/gpu.h"
#include "core/placement/allotment.h"
#include "core/placement/fit.h"
#include "core/placement/script_lines.h"
#include "core/placement/site_options.h"

enum gpu_form shape_next_gpu_form(const struct rank_context *context, const struct choice *choice)
{
    static const char *const forms[] = { "gres", "gpus", "gpu type" }, *const limits[] = {
        "qosm", "assoc"
    };
    int count;
    const struct attempt *last = choice_last_ended(context->set, choice, OUTCOME_DECLINED, &count);

    if (!last || last->scheduler_id || last->shape.gpus == 0
        || last->shape.site_options.gpu_form == GPUS_BY_COUNT)
        return GPUS_AS_WRITTEN;
    const char *said = text_lower(context->arena, text_or(last->reason, ""));

    if (!strstr(said, "sbatch") || !text_has_any(said, forms, COUNT(forms))
        || text_has_any(said, limits, COUNT(limits)))
        return GPUS_AS_WRITTEN;
    return last->shape.site_options.gpu_form == GPUS_AS_WRITTEN
                   && text_equal(context->set->needs.lines.scheduler, "slurm")
               ? GPUS_BY_GRES
               : GPUS_BY_COUNT;
}

static bool names_gres(struct arena *arena, const struct header_lines *lines, const char *gres)
{
    FOR_EACH (line, lines->list)
        if (line->kind == LINE_GPUS && line->value
            && texts_have(text_words(arena, line->value, ":,"), gres))
            return true;
    return false;
}

/* A script that names the offer's gres type means the offer's GPUs, even if jobs have since shown
 * them to be another model than that name suggests. A memory size that another line asks for still
 * applies. */
static void accept_named_gres(struct arena *arena, const struct header_lines *lines,
                              const struct offer *offer, struct resources *asked)
{
    if (!offer->gpu || !offer->gres || !texts_equal(lines->stated.gpu_models, asked->gpu_models)
        || lines->stated.gpu_mem_gb != asked->gpu_mem_gb || !names_gres(arena, lines, offer->gres)
        || !fit_gpus(arena, offer, asked))
        return;
    asked->gpu_models = (struct texts){ 0 };
    LIST_ADD(arena, asked->gpu_models, offer->gpu);
    if (asked->gpu_mem_gb == gpu_identify(arena, offer->gres).memory_gb)
        asked->gpu_mem_gb = MIN(asked->gpu_mem_gb, offer->gpu_mem_gb);
}

/* The catalogue's names for MODELS. A job may have been submitted before the catalogue had its
 * model, under another spelling. */
static struct texts models_respelled(struct arena *arena, struct texts models)
{
    struct texts names = { 0 };

    FOR_EACH (model, models)
        LIST_ADD(arena, names, gpu_speed(*model) ? *model : gpu_model_name(arena, *model));
    return names;
}

static struct line_check check_for(const struct rank_context *context, struct choice *choice)
{
    const struct needs *needs = &context->set->needs;
    const struct resources *stated = &needs->lines.stated;
    struct resources *asked = arena_copy(context->arena, &context->set->resources, sizeof *asked);

    if (needs->lines.model_by_queue
        && site_options_name_queue(context->arena, &choice->view.offer, &needs->site)
        && texts_equal(stated->gpu_models, asked->gpu_models)
        && stated->gpu_mem_gb == asked->gpu_mem_gb) {
        asked->gpu_models.count = 0;
        asked->gpu_mem_gb = 0;
    }
    accept_named_gres(context->arena, &needs->lines, &choice->view.offer, asked);
    asked->gpu_models = models_respelled(context->arena, asked->gpu_models);
    return (struct line_check){ context->arena, &choice->agent->survey, &choice->view.offer, asked,
                                needs };
}

/* Fills the choice's shape, with its site options and its expected allotment. The job may get the
 * nodes of any offer that ANY_OF names. If ANY_OF is empty, it gets only the nodes of the choice's
 * offer. Returns NULL, or why the job cannot run there. */
static const char *fill_shape(const struct rank_context *context, struct choice *choice,
                              struct texts any_of)
{
    const struct job_set *set = context->set;
    const struct survey *survey = &choice->agent->survey;
    struct offer *offer = &choice->view.offer;
    struct shape *shape = &choice->view.shape;
    struct line_check check = check_for(context, choice);
    int declines;

    choice_last_ended(set, choice, OUTCOME_DECLINED, &declines);
    offer->also = any_of;
    const char *problem =
        fit_shape(context->arena, survey, offer, check.resources, &set->needs.lines, shape);

    problem = problem ? problem
                      : site_options_choose(context->arena, survey, offer, &set->needs,
                                            declines > 0, shape);
    problem = problem ? problem : script_lines_apply(&check, &shape->site_options);
    shape->site_options.any_of = any_of;
    shape->site_options.gpu_form =
        MAX(shape->site_options.gpu_form, shape_next_gpu_form(context, choice));
    if (!problem)
        shape->expected = allotment_predict(&check, choice->view.cluster, shape);
    return problem;
}

/* A Slurm script is not tied to the offer's kind of node: Slurm picks among all of the partition's
 * nodes, as it would with sbatch. But if the price depends on the kind of node, or the job is no
 * Slurm script, the job is tied to this offer's nodes. Even such a job may get the nodes of the
 * equivalent offers, if it does not fit on this offer's nodes alone. */
const char *shape_choose(const struct rank_context *context, struct choice *choice)
{
    const struct job_set *set = context->set;
    struct line_check check = check_for(context, choice);
    struct texts equivalent = set->needs.offer || context->outgrown_gb
                                  ? (struct texts){ 0 }
                                  : script_lines_equivalent_offers(&check);
    bool varies = true;

    if (equivalent.count > 0 && text_equal(set->needs.lines.scheduler, "slurm")
        && !fill_shape(context, choice, equivalent)
        && choice->view.shape.site_options.gpu_form == GPUS_AS_WRITTEN)
        varies = choice_set_price(context, choice);
    const char *problem = varies ? fill_shape(context, choice, (struct texts){ 0 }) : NULL;

    return problem && (equivalent.count < 2 || fill_shape(context, choice, equivalent)) ? problem
                                                                                        : NULL;
}
