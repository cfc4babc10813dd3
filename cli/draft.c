#include "draft.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "berth/file.h"
#include "berth/limits.h"
#include "berth/log.h"
#include "berth/utf8.h"
#include "script/header.h"

#define AT(member) offsetof(struct job_settings, member)
#define LINKS_SHOWN 5

static int parse_variable(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_variable(text, err) < 0 ? -1 : parse_texts(arena, text, out, err);
}

const struct flag job_flags[] = {
    { "--gpus", "N", parse_count, AT(spec.resources.gpus), "GPUs in all" },
    { "--gpu", "MODEL[,MODEL]", parse_names, AT(spec.resources.gpu_models), "any of these models" },
    { "--gpu-mem", "SIZE", parse_gb, AT(spec.resources.gpu_mem_gb),
      "at least this much on each GPU, such as 24G" },
    { "--cpus", "N", parse_positive, AT(spec.resources.cpus), "CPUs in all" },
    { "--mem", "SIZE", parse_mib, AT(spec.resources.mem_mib), "memory in all, such as 40G" },
    { "--nodes", "N", parse_positive, AT(spec.resources.nodes), "spread it over this many nodes" },
    { "--time", "TIME", parse_time_limit, AT(spec.resources.time_s),
      "its limit: 4h, 1h30m, or as in Slurm" },
    { "--cluster", "A[,B]", parse_names, AT(spec.clusters), "only these clusters" },
    { "--set", "NAME=VALUE", parse_variable, AT(spec.variables),
      "a variable for the job; no others travel" },
    { "--name", "NAME", parse_text, AT(spec.name), "its name in the history" },
    { "--project", "NAME", parse_name, AT(spec.project), "its project in the history" },
    { "--tag", "A[,B]", parse_names, AT(spec.tags), "words to find it by" },
    { "--dry-run", NULL, NULL, AT(dry_run),
      "show where it would go, why, the price and the batch script" },
    { 0 },
};

const struct job_settings job_defaults = { .spec.resources.gpus = NONE };

/* A script keeps its place in the folder, so that it finds what lies beside it. */
static const char *place_in_folder(struct arena *arena, const char *path, const char *root)
{
    char real[PATH_MAX];
    const char *parent = text_or(realpath(path_parent(arena, path), real), "");
    const char *inside =
        text_after(path_join(arena, parent, path_base(path)), path_join(arena, root, ""));

    return *parent && inside ? inside : path_join(arena, ".berth", path_base(path));
}

static int read_script(struct arena *arena, const char *path, const char **text, struct error *err)
{
    if (file_read_text(arena, path, LIMIT_SCRIPT, text, err) < 0)
        return fail(err, err->kind, "%s. To run a command in place of a script, put -- before it",
                    err->text);
    if (!*text_trim(arena, *text))
        return fail(err, ERROR_INVALID, "%s is empty", path);

    /* sbatch refuses any script without one. We can tell what a shell script means, but not these.
     */
    const char *dot = text_or(strrchr(path_base(path), '.'), "");

    if (!text_after(*text, "#!")
        && texts_have(TEXTS(".py", ".r", ".jl", ".pl", ".m", ".ipynb"), text_lower(arena, dot)))
        return fail(err, ERROR_INVALID,
                    "%s has no #! line to say what runs it; add one, or give a command such as: -- "
                    "python %s",
                    path, path);
    return 0;
}

static void warn(struct arena *arena, const char *path, const struct header *header,
                 struct texts links)
{
    FOR_EACH (warning, header->warnings)
        log_line("warning: %s: %s", path, *warning);
    if (header->unused.count > 0)
        log_line("note: %s: not passed on to the cluster: %s", path,
                 texts_join(arena, header->unused, ", "));
    if (links.count > 0) {
        struct texts shown = { .items = links.items, .count = MIN(links.count, LINKS_SHOWN) };

        log_line("warning: links that lead out of this folder are left out: %s%s",
                 texts_join(arena, shown, ", "), links.count > shown.count ? ", ..." : "");
    }
}

int draft_job(const struct invocation *call, struct spec *spec, struct scan *scan,
              struct error *err)
{
    const struct spec *given = &((const struct job_settings *)call->settings)->spec;
    const char *first = call->args.items[0], *script = "";
    bool is_script = !call->after_dashes;
    struct arena *arena = call->arena;
    struct header header;

    if (is_script && read_script(arena, first, &script, err) < 0)
        return -1;
    if (header_read(arena, script, &given->resources, &header, err) < 0)
        return fail_within(err, "%s", first);
    if (header.array_tasks > 0)
        return fail(
            err, ERROR_REFUSED,
            "%s: this version of Berth cannot run job arrays; remove --array, and submit each "
            "task with --set SLURM_ARRAY_TASK_ID=N",
            first);
    if (scan_current_folder(arena, scan, err) < 0)
        return -1;

    *spec = *given;
    spec->resources = header.resources;
    spec->name = text_or(
        given->name,
        utf8_cut(arena, utf8_inert(arena, text_or(header.name, path_base(first))), LIMIT_JOB_NAME));
    spec->argv = (struct texts){ .items = call->args.items + is_script,
                                 .count = call->args.count - is_script };
    spec->variables = header.variables;
    texts_add_all(arena, &spec->variables, given->variables);
    if (is_script) {
        spec->script = bytes_of(script);
        spec->script_path = place_in_folder(arena, first, scan->root);
    }
    if (spec_check(spec, err) < 0)
        return fail_within(err, "%s", is_script ? first : "the job");
    warn(arena, first, &header, scan->outside_links);
    return 0;
}
