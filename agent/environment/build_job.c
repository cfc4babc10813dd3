#include "environment/build_job.h"

#include "berth/base/embedded.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "scheduler/scheduler.h"

/* A solver can need more than a scheduler's default for one CPU. */
#define BUILD_MEMORY_MIB (4 * KIB)

extern const struct embedded_file environment_files[];

/* How well the offer suits builds; 0 if it may not build. A partition is better than the login
 * node, and any offer without GPUs is better than an offer with GPUs. */
static int score_of(const struct offer *offer)
{
    static const int scores[] = {
        [PREPARES_ON_LOGIN] = 2, [PREPARES_ALSO] = 3, [PREPARES_ONLY] = 4
    };

    return offer->gpu ? MIN(scores[offer->prepare], 1) : scores[offer->prepare];
}

const struct offer *build_offer(const struct profile *profile)
{
    const struct offer *best = NULL;

    FOR_EACH (offer, profile->offers)
        if (score_of(offer) > (best ? score_of(best) : 0))
            best = offer;
    return best;
}

static int write_embedded(struct arena *arena, const char *folder, struct texts names,
                          struct error *err)
{
    FOR_EACH (name, names)
        if (file_write(path_join(arena, folder, *name), embedded_text(environment_files, *name),
                       0644, err)
            < 0)
            return -1;
    return 0;
}

/* Shell lines that give a build the agent's proxy variables, where the site's login files have not
 * set them. */
static const char *proxy_defaults(struct arena *arena)
{
    struct texts proxies = process_variables(
        arena, TEXTS("https_proxy", "HTTPS_PROXY", "http_proxy", "no_proxy", "NO_PROXY"));
    struct buf lines = { .arena = arena };

    FOR_EACH (proxy, proxies)
        buf_printf(&lines, "[[ ${%s-} ]] || export %s\n", text_until(arena, *proxy, "="),
                   text_quote(arena, *proxy));
    return buf_text(&lines);
}

int build_write_scripts(struct arena *arena, const struct agent *agent, const struct build *build,
                        const struct environment_file *file, const char *cuda, struct texts pins,
                        struct error *err)
{
    const char *bin = path_parent(arena, process_self(arena));
    const char *settings = text_format(
        arena, "kind=%s\nfile=%s\ncuda=%s\ncache=%s\nown_micromamba=%s\n%s",
        environment_kind_names[environment_kind_of(file->path)], text_quote(arena, file->path),
        text_quote(arena, text_or(cuda, "")),
        text_quote(arena, builds_path(arena, agent, BUILD_CACHE)),
        text_quote(arena, path_join(arena, path_parent(arena, bin), "lib/berth/micromamba")),
        proxy_defaults(arena));

    if (write_embedded(arena, build->view.folder,
                       TEXTS("build.sh", "check.sh", "image.sh", "packages.sh",
                             "python_packages.sh", "pip_options.py", "berth_own_code.py"),
                       err)
            < 0
        || build_mark(arena, build, "settings.sh", settings, err) < 0)
        return -1;
    return build_mark(arena, build, "pins",
                      text_format(arena, "%s\n", texts_join(arena, pins, "\n")), err);
}

/* One CPU, for as long as the offer and its first usable QoS allow. */
static struct shape shape_of_build(const struct offer *offer, const struct survey *survey)
{
    struct resources asked = { .cpus = 1, .time_s = LIMIT_BUILD_S };
    const char *payer = text_or(offer->account, offer->default_account);
    const struct offer *surveyed = survey ? offer_named(survey->offers, offer->name) : NULL;

    if (surveyed && !surveyed->ignores_memory)
        FOR_EACH (nodes, survey->nodes)
            if (offer_reaches(offer, nodes) && nodes->mem_mib >= 2 * BUILD_MEMORY_MIB)
                asked.mem_mib = BUILD_MEMORY_MIB;
    if (offer->max_time_s)
        asked.time_s = MIN(asked.time_s, offer->max_time_s);
    struct shape shape = shape_on(1, offer, &asked);

    shape.site_options.account = offer->needs_account ? payer : NULL;
    FOR_EACH (qos, offer->qos) {
        struct shape within = shape;

        within.time_s = qos->max_time_s ? MIN(shape.time_s, qos->max_time_s) : shape.time_s;
        within.site_options.qos = qos->name;
        if (qos_is_allowed(qos, payer, false, offer->preemptible) && qos_fits(qos, &within))
            return within;
    }
    return shape;
}

int build_submit(struct arena *arena, const struct agent *agent, const struct survey *survey,
                 const struct build *build, struct error *err)
{
    const struct offer *offer = build_offer(&agent->profile);
    const char *id;

    if (!offer)
        return fail(err, ERROR_REFUSED, "the agent's profile no longer allows builds");
    struct shape shape = shape_of_build(offer, survey);
    struct batch batch = { agent->profile.scheduler, .attempt_id = build->view.id,
                           .name = BUILD_JOB_NAME,   .spec = &(struct spec){ 0 },
                           .offer = offer,           .shape = &shape };
    struct launch launch = { build->view.id, build->view.folder, build_path(arena, build, "batch"),
                             offer, &shape };

    /* The login files have the site's proxy and its modules. */
    const char *script =
        batch_render_program(arena, &batch, build_path(arena, build, "log"),
                             TEXTS("/bin/bash", "-l", build_path(arena, build, "build.sh")));

    if (file_write(launch.batch_path, bytes_of(script), 0700, err) < 0)
        return -1;
    return agent->scheduler->submit(arena, agent, &launch, &id, err);
}

int own_code_write_hook(struct arena *arena, const char *folder, struct error *err)
{
    return folder_make(arena, folder, 0700, err) < 0
               ? -1
               : write_embedded(arena, folder, TEXTS("sitecustomize.py", "berth_own_code.py"), err);
}
