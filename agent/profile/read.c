/* Reads agent.yaml. Each key is a row of profile_keys[], with a parser for a plain value or a
 * reader for a nested one. `offers`, `adjust` and `balance` have files of their own. */
#include "profile/read.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/model/gpu.h"
#include "berth/model/signing.h"
#include "berth/os/file.h"
#include "profile/read_balance.h"
#include "profile/read_offers.h"
#include "profile/read_values.h"
#include "scheduler/backends/backends.h"

int parse_scheduler(struct arena *arena, const char *text, void *out, struct error *err)
{
    const struct scheduler *scheduler;

    if (scheduler_named(arena, text_lower(arena, text), &scheduler, err) < 0)
        return -1;
    *(const char **)out = scheduler->name;
    return 0;
}

int parse_work_dir(struct arena *arena, const char *text, void *out, struct error *err)
{
    /* Schedulers give these characters a meaning in the path of a job's output. */
    if (strpbrk(text, "%\\\"$") || !utf8_is_plain(text))
        return fail(err, ERROR_INVALID, "'%s' must be written out, and without %%, \\, \" or $",
                    text);
    if (*text != '/' && !text_after(text, "~/"))
        return fail(err, ERROR_INVALID, "'%s' must start with / or ~/", text);
    return path_absolute(arena, text, out, err);
}

int parse_poll(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (parse_interval(arena, text, out, err) < 0)
        return -1;
    return *(int64_t *)out > LIMIT_POLL_S ? fail(err, ERROR_INVALID, "'%s' is over an hour", text)
                                          : 0;
}

static int parse_assignment(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_variable(text, err) < 0 ? -1 : parse_texts(arena, text, out, err);
}

static int parse_keep(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (text_made_of(text, DIGITS)) /* someone who means days would lose their files in minutes */
        return fail(err, ERROR_INVALID, "'%s' needs a unit, as in %sd; or write unlimited", text,
                    text);
    return parse_span(arena, text, out, err);
}

static int parse_account(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!is_site_word(text))
        return fail(err, ERROR_INVALID, "'%.80s' must be one word, without quotes or spaces", text);
    return parse_text(arena, text, out, err);
}

static int parse_destination(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!is_site_word(text) || *text == '-')
        return fail(err, ERROR_INVALID, "'%.80s' is not HOST or USER@HOST", text);
    return parse_text(arena, text, out, err);
}

/* OUT is a bool that gets the opposite value: `import: off` sets no_import. */
static int parse_off(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (parse_yes_or_no(arena, text, out, err) < 0)
        return fail(err, ERROR_INVALID, "'%.80s' must be yes or no, or on or off", text);
    *(bool *)out = !*(bool *)out;
    return 0;
}

/* Reads `envs` or `data`. Jobs ask for these by name, so each key must be a valid name. */
static int read_named(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    if (read_settings(reader, node, out, err) < 0)
        return -1;
    FOR_EACH (setting, *(struct setting_list *)out)
        if (check_name("a name", setting->name, err) < 0)
            return at_line(node, err);
    return 0;
}

static int read_data(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    if (read_named(reader, node, out, err) < 0)
        return -1;
    FOR_EACH (set, *(struct setting_list *)out)
        if (parse_work_dir(reader->arena, set->value, &set->value, err) < 0)
            return at_line(node, err);
    return 0;
}

static int read_paths(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    if (read_settings(reader, node, out, err) < 0)
        return -1;
    FOR_EACH (path, *(struct setting_list *)out) { /* "/data/" is "/data" */
        if (strlen(path->name) > 1 && !*path_base(path->name))
            path->name = path_parent(reader->arena, path->name);
        if (strlen(path->value) > 1 && !*path_base(path->value))
            path->value = path_parent(reader->arena, path->value);
    }
    return 0;
}

static int read_folders(struct reader *reader, const yaml_node_t *node, void *out,
                        struct error *err)
{
    if (read_paths(reader, node, out, err) < 0)
        return -1;
    FOR_EACH (folder, *(struct setting_list *)out)
        if (parse_work_dir(reader->arena, folder->name, &folder->name, err) < 0
            || check_name("a member's name", folder->value, err) < 0)
            return at_line(node, err);
    return 0;
}

static int read_aliases(struct reader *reader, const yaml_node_t *node, void *out,
                        struct error *err)
{
    static const struct key keys[] = {
        { "modules", .offset = offsetof(struct aliases, modules), .read = read_settings },
        { "conda", .offset = offsetof(struct aliases, conda), .read = read_settings },
        { "paths", .offset = offsetof(struct aliases, paths), .read = read_paths },
        { 0 },
    };

    return read_mapping(reader, keys, node, out, err);
}

static int parse_rated_model(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_name(arena, gpu_model_name(arena, text), out, err);
}

/* A list of rates, or just one. */
static int read_rates(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    static const struct key keys[] = {
        { "gpu", parse_rated_model, offsetof(struct rate, gpu) },
        { "partition", parse_text, offsetof(struct rate, partition) },
        { "unit", parse_name, offsetof(struct rate, unit) },
        { "gpu_hour", parse_amount, offsetof(struct rate, gpu_hour) },
        { "cpu_hour", parse_cpu_hour },
        { "gb_hour", parse_amount, offsetof(struct rate, gb_hour) },
        { "combine", parse_combine, offsetof(struct rate, combine) },
        { "rounding", parse_rounding, offsetof(struct rate, rounding) },
        { "whole_nodes", parse_whole_nodes, offsetof(struct rate, whole_nodes) },
        { "node_cpus", parse_positive, offsetof(struct rate, node_cpus) },
        { 0 },
    };
    struct items items = read_items(reader, node);
    struct rates *rates = out;

    if (text_equal(read_scalar(reader, node), ""))
        return 0;
    FOR_EACH (item, items) {
        LIST_ADD(reader->arena, *rates, UNSET_RATE);
        if (read_mapping(reader, keys, *item, LIST_LAST(*rates), err) < 0)
            return -1;
        if (rate_check(LIST_LAST(*rates), err) < 0)
            return at_line(*item, err);
    }
    return rates_check(*rates, err) < 0 ? at_line(node, err) : 0;
}

/* An empty list is an error: deleting the last signer must not silently allow unsigned jobs. */
static int read_signers(struct reader *reader, const yaml_node_t *node, void *out,
                        struct error *err)
{
    static const struct key key = { "signers", parse_signing_keys, .is_list = true };

    if (read_key(reader, &key, node, out, err) < 0)
        return -1;
    if (((struct texts *)out)->count > 0)
        return 0;
    error_set(err, ERROR_INVALID,
              "signers lists no key; add one from `berth key`, or remove the line to run unsigned "
              "jobs");
    return at_line(node, err);
}

static int parse_prepare(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const names[] = { "no", "login", NULL };
    int value;

    if (enum_from_name(names, text_lower(arena, text), &value, err) < 0)
        return -1;
    *(const char **)out = names[value];
    return 0;
}

static const struct key profile_keys[] = {
    { "scheduler", parse_scheduler, offsetof(struct profile, scheduler) },
    { "scheduler_env", parse_assignment, offsetof(struct profile, scheduler_env), true },
    { "work_dir", parse_work_dir, offsetof(struct profile, work_dir) },
    { "serves", parse_names, offsetof(struct profile, serves), true },
    { "signers", .offset = offsetof(struct profile, signers), .read = read_signers },
    { "poll", parse_poll, offsetof(struct profile, poll_s) },
    { "max_queued", parse_positive, offsetof(struct profile, max_queued) },
    { "cpu_limit", parse_span, offsetof(struct profile, cpu_limit_s) },
    { "race", parse_yes_or_no, offsetof(struct profile, races) },
    { "ssh", parse_destination, offsetof(struct profile, ssh) },
    { "forward", parse_yes_or_no, offsetof(struct profile, forwards) },
    { "keep", parse_keep, offsetof(struct profile, keep_s) },
    { "account", parse_account, offsetof(struct profile, account) },
    { "prepare", parse_prepare, offsetof(struct profile, prepare) },
    { "offers", .read = read_offers },
    { "adjust", .read = read_adjustments },
    { "envs", .offset = offsetof(struct profile, envs), .read = read_named },
    { "data", .offset = offsetof(struct profile, data), .read = read_data },
    { "aliases", .offset = offsetof(struct profile, aliases), .read = read_aliases },
    { "export", parse_off, offsetof(struct profile, keeps_outputs) },
    { "import", parse_off, offsetof(struct profile, no_import) },
    { "publish", parse_off, offsetof(struct profile, no_publish) },
    { "folders", .offset = offsetof(struct profile, folders), .read = read_folders },
    { "rates", .offset = offsetof(struct profile, rates), .read = read_rates },
    { "balance", .offset = offsetof(struct profile, balance), .read = read_balance },
    { 0 },
};

static int check_complete(const struct profile *profile, struct error *err)
{
    const char *missing = !profile->scheduler  ? "scheduler"
                          : !profile->work_dir ? "work_dir"
                                               : NULL;

    if (missing)
        return fail(err, ERROR_INVALID, "`%s` is missing or empty", missing);
    if (profile->lists_offers && (profile->adjusts_offers || profile->account))
        return fail(err, ERROR_INVALID,
                    "`%s` is for discovered offers, and `offers` lists its own; put it into those, "
                    "or remove `offers`",
                    profile->account ? "account" : "adjust");
    if (profile->lists_offers && profile->offers.count == 0)
        return fail(err, ERROR_INVALID, "`offers` is empty; remove it to have them discovered");
    return 0;
}

int profile_read_with(struct arena *arena, const char *yaml, struct offers discovered,
                      struct profile *profile, struct error *err)
{
    *profile = (struct profile){ .poll_s = DEFAULT_POLL_S,
                                 .max_queued = DEFAULT_MAX_QUEUED,
                                 .offers = discovered,
                                 .races = true,
                                 .forwards = true };
    if (document_read(arena, yaml, profile_keys, profile, err) < 0)
        return -1;
    return check_complete(profile, err);
}

int profile_read(struct arena *arena, const char *yaml, struct profile *profile, struct error *err)
{
    return profile_read_with(arena, yaml, (struct offers){ 0 }, profile, err);
}
