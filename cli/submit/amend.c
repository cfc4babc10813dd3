#include "submit/amend.h"

#include "berth/model/tasks.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "script/request.h"
#include "submit/workdir.h"

#define ANY "any" /* as the value of --gpu, --cluster or --offer, removes that restriction */

/* The OLD assignments (NAME=VALUE) whose names are not in NEW, and then all of NEW. */
static struct texts overlay(struct arena *arena, struct texts old, struct texts new)
{
    struct texts names = { 0 }, all = { 0 };

    FOR_EACH (assignment, new)
        LIST_ADD(arena, names, text_until(arena, *assignment, "="));
    FOR_EACH (assignment, old)
        if (!texts_have(names, text_until(arena, *assignment, "=")))
            LIST_ADD(arena, all, *assignment);
    texts_add_all(arena, &all, new);
    return all;
}

/* The items of ALL whose names are not in OTHERS. An item is NAME or NAME=VALUE. */
static struct texts without(struct arena *arena, struct texts all, struct texts others)
{
    struct texts left = overlay(arena, all, others);

    left.count -= others.count;
    return left;
}

/* Clears the members of the OLD spec that merging the flags over it would wrongly keep: a member
 * that a flag sets to zero, and members that a flag makes obsolete, such as the files of a job that
 * gets --here. */
static void clear_outdated(struct spec *old, const struct job_settings *given)
{
    const struct resources *asked = &given->spec.resources;

    if (given->spec.policy.begin_at == NONE)
        old->policy.begin_at = 0;
    old->script_options.signal_is_own &= !given->spec.script_options.signal;
    old->fetch_is_default &= given->spec.fetch.count == 0;
    if (given->spec.needs.longest)
        old->resources.time_s = 0;
    if (given->spec.policy.retry == 0)
        old->policy.retry = 0;
    if (given->spec.policy.resume == 0)
        old->policy.resume = 0;
    if (asked->gpus == 0 || (asked->gpu_models.count > 0 && !texts_have(asked->gpu_models, ANY)))
        old->resources.gpu_mem_gb = 0;
    if (asked->gpus == 0) {
        old->resources.gpus = 0;
        old->resources.gpu_models = (struct texts){ 0 };
    } else if (asked->gpu_models.count > 0 || asked->gpu_mem_gb) {
        old->resources.gpus = MAX(old->resources.gpus, MAX(1, old->resources.nodes));
    }
    if (given->spec.needs.env || runs_in_place(given))
        old->needs.environment = (struct environment_file){ 0 };
    if (given->spec.needs.env && old->chdir) { /* its files were only its environment's */
        old->files = NULL;
        old->credentials = (struct credential_files){ 0 };
    }
    if (runs_in_place(given)) {
        old->snapshot = old->files = old->start = old->chdir = NULL;
        old->script_path = old->script_path ? path_base(old->script_path) : NULL;
        old->policy.files_of = old->policy.takes = (struct texts){ 0 };
        old->policy.continues = 0;
        old->credentials = (struct credential_files){ 0 };
        old->borrowed_folder = false;
        old->git = (struct revision){ 0 };
        old->policy.from = 0;
        old->clusters = (struct texts){ 0 };
    }
    if (tasks_make_group(&given->spec.tasks))
        old->tasks.only = NULL;
}

/* If the spec's amount of a resource differs from what the header's lines state, that resource
 * becomes a plain total, which is not scaled with the nodes, tasks or GPUs. */
static void drop_outdated_bases(struct spec *spec)
{
    struct header_lines *lines = &spec->needs.lines;
    const struct resources *asked = &spec->resources;

    lines->bases.gpus = lines_are_outdated(lines, LINE_GPUS, asked) ? IN_ALL : lines->bases.gpus;
    lines->bases.cpus = lines_are_outdated(lines, LINE_CPUS, asked) ? IN_ALL : lines->bases.cpus;
    lines->bases.memory =
        lines_are_outdated(lines, LINE_MEMORY, asked) ? IN_ALL : lines->bases.memory;
}

/* A spec that another program made may lack its header's lines. This reads them from the spec's
 * script. */
static void add_missing_lines(struct arena *arena, struct spec *spec)
{
    struct header header;

    if (spec->needs.lines.scheduler || !spec->script.data || !spec->script_options.dialect
        || header_read(arena, spec->script.data, &(struct resources){ .gpus = NONE }, &header,
                       &(struct error){ 0 })
               < 0)
        return;
    spec->needs.lines = header.lines;
    spec->needs.lines.gpus_unsaid &= spec->resources.gpus == header.resources.gpus;
    drop_outdated_bases(spec);
}

/* Applies the GIVEN resources. If the header states memory per node, then --mem is per node too. */
static void change_resources(struct arena *arena, struct resources given, struct spec *spec)
{
    struct header_lines *lines = &spec->needs.lines;
    const struct resources old = spec->resources, *new = &spec->resources;
    struct resources *stated = &lines->stated;
    enum basis memory = lines->bases.memory;
    int64_t factor = lines_memory_factor(lines, given.nodes ? &given : &old);

    if (given.mem_mib && factor > 1)
        log_line("note: --mem is for each of its %s, as in its header",
                 text_counted(arena, factor, "node"));
    given.mem_mib *= factor;
    spec->resources = resources_change(&old, &lines->bases, &given);
    if (!lines->scheduler)
        return;
    stated->tasks = stated->tasks == old.tasks ? new->tasks : RESTATED;
    stated->gpus = stated->gpus == old.gpus ? new->gpus : RESTATED;
    stated->cpus = stated->cpus == old.cpus ? new->cpus : RESTATED;
    stated->mem_mib = stated->mem_mib == old.mem_mib ? new->mem_mib : RESTATED;
    request_restate(&given, lines);
    lines->bases.memory = memory == PER_NODE ? PER_NODE : lines->bases.memory;
}

/* A spec's JSON has only the members that are set, so the JSON of the flags can be merged over the
 * JSON of the old spec. */
int amend_spec(struct arena *arena, const struct job_settings *given, struct spec *spec,
               struct error *err)
{
    struct spec flags = given->spec;

    add_missing_lines(arena, spec);
    change_resources(arena, given->spec.resources, spec);
    flags.resources = (struct resources){ .time_s = flags.resources.time_s };
    request_name_gpus(arena, &given->spec.resources, &flags.resources);
    spec->secrets = without(arena, spec->secrets, flags.variables);
    spec->variables = without(arena, spec->variables, flags.secrets);
    flags.variables = overlay(arena, spec->variables, flags.variables);
    flags.tasks.sweeps = overlay(arena, spec->tasks.sweeps, flags.tasks.sweeps);
    flags.secrets = overlay(arena, spec->secrets, flags.secrets);
    clear_outdated(spec, given);
    flags.policy.begin_at = MAX(0, flags.policy.begin_at);
    flags.policy.takes = (struct texts){ 0 };
    texts_add_all(arena, &flags.policy.takes, spec->policy.takes);
    texts_add_all(arena, &flags.policy.takes, given->spec.policy.takes);
    json_t *json = record_to_json(arena, &spec_schema, spec);

    json_object_update_recursive(json, record_to_json(arena, &spec_schema, &flags));
    if (record_from_json(arena, &spec_schema, json, spec, err) < 0)
        return -1;
    if (texts_have(flags.resources.gpu_models, ANY))
        spec->resources.gpu_models = (struct texts){ 0 };
    if (texts_have(flags.clusters, ANY))
        spec->clusters = (struct texts){ 0 };
    if (text_equal(flags.needs.offer, ANY))
        spec->needs.offer = NULL;
    return 0;
}

/* A user who has a signing key does not trust the server. So a spec that this key did not sign must
 * not choose which of the user's variables are sent as secrets: the user must name each one
 * again. */
int amend_fetch(struct session *session, struct reference id, const struct spec *given,
                struct draft *draft, struct error *err)
{
    struct signing *signing = &draft->signing;
    struct call get = { .path = reference_path(session->arena, id, "/spec"),
                        .schema = &spec_schema,
                        .record = &draft->spec };

    if (signer_load(session->arena, false, &signing->signer, err) < 0)
        return -1;
    bool has_key = signing->signer.key;

    if (session_call(session, &get, err) < 0
        || signing_resume(session, id, &draft->spec, signing, err) < 0)
        return -1;
    draft->spec.policy.hold = false;
    draft->keeps_data = given->needs.data.count == 0;
    FOR_EACH (name, draft->spec.secrets)
        if (has_key && !signing->signer.key && !texts_have(given->secrets, *name)
            && without(session->arena, TEXTS(*name), given->variables).count > 0)
            return fail(err, ERROR_REFUSED,
                        "it asks for your variable %.80s; give --secret with that name to agree",
                        *name);
    return 0;
}

static bool has_line(struct line_list list, const struct header_line *wanted)
{
    FOR_EACH (line, list)
        if (text_equal(line->option, wanted->option) && text_equal(line->value, wanted->value))
            return true;
    return false;
}

/* Gives the spec the lines of the NEW header. HAD are the lines that the spec had before. Any of
 * them that is not in the OLD header was typed after `berth sbatch`, and stays in the spec. */
static void replace_header_lines(struct arena *arena, struct header_lines had,
                                 const struct header *old, const struct header *new,
                                 struct spec *spec)
{
    struct request kept = { .lines = new->lines.list };
    bool is_same = record_equal(&lines_schema, &old->lines, &new->lines);

    FOR_EACH (line, had.list)
        if (!has_line(old->lines.list, line))
            request_add_line(arena, &kept, *line, text_equal(line->option, "--gres"));
    spec->needs.lines = is_same ? had : new->lines;
    if (is_same)
        return;
    spec->needs.lines.list = kept.lines;
    spec->needs.lines.gpus_unsaid &= spec->resources.gpus == new->resources.gpus;
    drop_outdated_bases(spec);
}

int amend_script(struct arena *arena, struct spec *spec, const char *script, struct error *err)
{
    const struct resources none = { .gpus = NONE };
    struct header_lines had = spec->needs.lines;
    struct header old, new;
    const char *key;
    json_t *value;

    if (header_read(arena, spec->script.data, &none, &old, err) < 0
        || header_read(arena, script, &none, &new, err) < 0)
        return -1;

    struct spec before = { .resources = old.resources,
                           .needs.site = old.site,
                           .script_options = old.script_options };
    struct spec after = { .resources = new.resources,
                          .needs.site = new.site,
                          .script_options = new.script_options };
    json_t *json = record_to_json(arena, &spec_schema, spec),
           *was = record_to_json(arena, &spec_schema, &before),
           *is = record_to_json(arena, &spec_schema, &after);
    /* These are keys of a spec's JSON, where "manner" is the key of script_options. */
    struct texts parts = TEXTS("resources", "needs", "manner");

    FOR_EACH (part, parts) {
        json_t *from = json_object_get(was, *part), *to = json_object_get(is, *part);
        json_t *merged = json_object();

        json_object_update(merged, json_object_get(json, *part));
        json_object_foreach(from, key, value) if (!json_object_get(to, key))
            json_object_del(merged, key);
        json_object_foreach(to, key, value) if (!json_equal(value, json_object_get(from, key)))
            json_object_set(merged, key, value);
        json_object_set_new(json, *part, merged);
    }
    if (record_from_json(arena, &spec_schema, json_keep(arena, json_deep_copy(json)), spec, err)
        < 0)
        return -1;
    replace_header_lines(arena, had, &old, &new, spec);
    spec->script = bytes_of(script);
    return 0;
}
