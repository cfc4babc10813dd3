#include <string.h>
#include <yaml.h>

#include "berth/file.h"
#include "berth/gpu.h"
#include "berth/signing.h"
#include "berth/utf8.h"
#include "profile.h"
#include "scheduler/scheduler.h"

#define LONGEST_POLL_S 3600
#define DEEPEST_NESTING 16

struct reader {
    struct arena *arena;
    yaml_document_t document;
};

struct key {
    const char *name;
    parse_fn *parse; /* NULL for a key that has a reader of its own */
    size_t offset;
    bool is_list;
    int (*read)(struct reader *reader, const yaml_node_t *value, void *out, struct error *err);
};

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
    /* Schedulers give these a meaning in the path of a job's output. */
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
    return *(int64_t *)out > LONGEST_POLL_S ? fail(err, ERROR_INVALID, "'%s' is over an hour", text)
                                            : 0;
}

/* Into the whole offer: "v100-32g" says its memory too. */
static int parse_model(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct offer *offer = out;

    offer->gpu = gpu_model_name(arena, text);
    if (!offer->gpu_mem_gb && !text_equal(offer->gpu, text_lower(arena, text)))
        offer->gpu_mem_gb = gpu_identify(arena, text).memory_gb;
    return 0;
}

static int parse_assignment(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_variable(text, err) < 0 ? -1 : parse_texts(arena, text, out, err);
}

/* A length of time, or 0 for "unlimited". */
static int parse_span(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(int64_t *)out = 0;
    return text_equal(text_lower(arena, text), "unlimited")
               ? 0
               : parse_time_limit(arena, text, out, err);
}

static int parse_keep(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (text_made_of(text, DIGITS)) /* someone who means days would lose their files in minutes */
        return fail(err, ERROR_INVALID, "'%s' needs a unit, as in %sd; or write unlimited", text,
                    text);
    return parse_span(arena, text, out, err);
}

static int parse_yes_or_no(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const names[] = { "no", "yes", "false", "true", "off", "on", NULL };
    int value;

    if (enum_from_name(names, text_lower(arena, text), &value, err) < 0)
        return fail(err, ERROR_INVALID, "'%.80s' is not yes or no", text);
    *(bool *)out = value % 2;
    return 0;
}

static int parse_destination(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!is_site_word(text) || *text == '-')
        return fail(err, ERROR_INVALID, "'%.80s' is not HOST or USER@HOST", text);
    return parse_text(arena, text, out, err);
}

static int parse_prepares(struct arena *arena, const char *text, void *out, struct error *err)
{
    return enum_from_name(prepares_names, text_lower(arena, text), out, err);
}

/* Into a bool that says the opposite. */
static int parse_off(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(bool *)out = texts_have(TEXTS("off", "no", "false"), text_lower(arena, text));
    if (!*(bool *)out && !texts_have(TEXTS("on", "yes", "true"), text_lower(arena, text)))
        return fail(err, ERROR_INVALID, "'%.80s' must be on or off", text);
    return 0;
}

const char *setting_value(struct setting_list settings, const char *name)
{
    FOR_EACH (setting, settings)
        if (text_equal(setting->name, name))
            return setting->value;
    return NULL;
}

static int at_line(const yaml_node_t *node, struct error *err)
{
    return fail_within(err, "line %zu", node->start_mark.line + 1);
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

/* NULL unless it is a single value. */
static const char *scalar(struct reader *reader, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    return text_trim(reader->arena, (const char *)node->data.scalar.value);
}

static int read_value(struct reader *reader, const struct key *key, const yaml_node_t *node,
                      void *record, struct error *err)
{
    const char *text = scalar(reader, node);

    if (!text)
        error_set(err, ERROR_INVALID, "must be %s",
                  key->is_list ? "a plain list" : "a single value");
    else if (!*text || key->parse(reader->arena, text, (char *)record + key->offset, err) == 0)
        return 0;
    error_prefix(err, "%s", key->name);
    return at_line(node, err);
}

static int read_key(struct reader *reader, const struct key *key, const yaml_node_t *node,
                    void *record, struct error *err)
{
    if (key->read)
        return key->read(reader, node, (char *)record + key->offset, err);
    if (!key->is_list || node->type != YAML_SEQUENCE_NODE)
        return read_value(reader, key, node, record, err);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (read_value(reader, key, node_at(reader, *item), record, err) < 0)
            return -1;
    return 0;
}

struct pair {
    const char *name;
    const yaml_node_t *key, *value;
};

struct pairs {
    LIST_OF(struct pair);
};

/* A key with nothing after it is an empty mapping. */
static int read_pairs(struct reader *reader, const yaml_node_t *node, struct pairs *pairs,
                      struct error *err)
{
    struct texts seen = { 0 };

    *pairs = (struct pairs){ 0 };
    if (text_equal(scalar(reader, node), ""))
        return 0;
    if (node->type != YAML_MAPPING_NODE) {
        error_set(err, ERROR_INVALID, "expected lines of the form `key: value`");
        return at_line(node, err);
    }
    for (const yaml_node_pair_t *at = node->data.mapping.pairs.start;
         at < node->data.mapping.pairs.top; at++) {
        const yaml_node_t *key = node_at(reader, at->key);
        const char *name = text_or(scalar(reader, key), "");

        if (texts_have(seen, text_lower(reader->arena, name))) {
            error_set(err, ERROR_INVALID, "%s is given twice", name);
            return at_line(key, err);
        }
        LIST_ADD(reader->arena, seen, text_lower(reader->arena, name));
        LIST_ADD(reader->arena, *pairs, { name, key, node_at(reader, at->value) });
    }
    return 0;
}

static int read_mapping(struct reader *reader, const struct key *keys, const yaml_node_t *node,
                        void *record, struct error *err)
{
    struct arena *arena = reader->arena;
    struct pairs pairs;

    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        const char *name =
            texts_join(arena, text_split(arena, text_lower(arena, pair->name), '-'), "_");
        const struct key *key = keys;
        struct texts known = { 0 };

        for (; key->name && !text_equal(key->name, name); key++)
            LIST_ADD(arena, known, key->name);
        if (!key->name) {
            error_set(err, ERROR_INVALID, "unknown key '%.80s'; the keys here are %s", pair->name,
                      texts_join(arena, known, ", "));
            return at_line(pair->key, err);
        }
        if (read_key(reader, key, pair->value, record, err) < 0)
            return -1;
    }
    return 0;
}

static int read_settings(struct reader *reader, const yaml_node_t *node, void *out,
                         struct error *err)
{
    struct pairs pairs;

    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        const char *value = scalar(reader, pair->value);

        if (!value || !*pair->name) {
            error_set(err, ERROR_INVALID,
                      "%.80s: must be a single value; for several lines, start with |", pair->name);
            return at_line(pair->key, err);
        }
        LIST_ADD(reader->arena, *(struct setting_list *)out, { pair->name, value });
    }
    return 0;
}

/* For what a job asks for by name. */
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

static int read_qos(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct setting_list limits = { 0 };

    if (read_settings(reader, node, &limits, err) < 0)
        return -1;
    FOR_EACH (limit, limits) {
        struct qos *qos =
            list_append(reader->arena, out, &(struct qos){ limit->name }, sizeof *qos);

        if (parse_span(reader->arena, limit->value, &qos->max_time_s, err) < 0)
            return at_line(node, err);
    }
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

static const struct key offer_keys[] = {
    { "partition", parse_text, offsetof(struct offer, partition) },
    { "gpu", parse_model },
    { "gres", parse_text, offsetof(struct offer, gres) },
    { "gpu_mem", parse_gb, offsetof(struct offer, gpu_mem_gb) },
    { "cpus_per_gpu", parse_positive, offsetof(struct offer, cpus_per_gpu) },
    { "min_cpus_per_gpu", parse_positive, offsetof(struct offer, min_cpus_per_gpu) },
    { "max_cpus_per_gpu", parse_positive, offsetof(struct offer, max_cpus_per_gpu) },
    { "mem_per_cpu", parse_mib, offsetof(struct offer, mem_per_cpu_mib) },
    { "qos", .offset = offsetof(struct offer, qos), .read = read_qos },
    { "max_time", parse_span, offsetof(struct offer, max_time_s) },
    { "default_time", parse_time_limit, offsetof(struct offer, default_time_s) },
    { "max_gpus", parse_positive, offsetof(struct offer, max_gpus) },
    { "account", parse_text, offsetof(struct offer, account) },
    { "accounts", parse_names, offsetof(struct offer, accounts), true },
    { "prepare", parse_prepares, offsetof(struct offer, prepare) },
    { "options", parse_texts, offsetof(struct offer, options), true },
    { 0 },
};

static int read_offers(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct pairs pairs;

    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        struct offer offer = { .name = pair->name };

        if (read_mapping(reader, offer_keys, pair->value, &offer, err) < 0)
            return -1;
        if (offer_check(&offer, err) < 0)
            return at_line(pair->key, err);
        if (!offer.gpu_mem_gb)
            offer.gpu_mem_gb = gpu_least_memory_gb(offer.gpu);
        LIST_ADD(reader->arena, *(struct offers *)out, offer);
    }
    return 0;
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
    bool is_list = node->type == YAML_SEQUENCE_NODE;
    ptrdiff_t count = is_list ? node->data.sequence.items.top - node->data.sequence.items.start
                              : !text_equal(scalar(reader, node), "");
    struct rates *rates = out;

    for (ptrdiff_t i = 0; i < count; i++) {
        const yaml_node_t *item =
            is_list ? node_at(reader, node->data.sequence.items.start[i]) : node;

        LIST_ADD(reader->arena, *rates, UNSET_RATE);
        if (read_mapping(reader, keys, item, LIST_LAST(*rates), err) < 0)
            return -1;
        if (rate_check(LIST_LAST(*rates), err) < 0)
            return at_line(item, err);
    }
    return rates_check(*rates, err) < 0 ? at_line(node, err) : 0;
}

/* A single value is the command. */
static int read_balance(struct reader *reader, const yaml_node_t *node, void *out,
                        struct error *err)
{
    static const struct key keys[] = {
        { "command", parse_balance_command, offsetof(struct balance_source, command) },
        { "pattern", parse_balance_pattern, offsetof(struct balance_source, pattern) },
        { "account", parse_text, offsetof(struct balance_source, account) },
        { "unit", parse_name, offsetof(struct balance_source, unit) },
        { "decimal", parse_decimal_mark, offsetof(struct balance_source, decimal) },
        { "divide_by", parse_positive, offsetof(struct balance_source, divide_by) },
        { "every", parse_interval, offsetof(struct balance_source, every_s) },
        { 0 },
    };

    if (scalar(reader, node))
        return read_value(reader, keys, node, out, err);
    if (read_mapping(reader, keys, node, out, err) < 0)
        return -1;
    return balance_source_check(out, err) < 0 ? at_line(node, err) : 0;
}

/* Removing the last key must not open the agent to every job. */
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
    { "offers", .offset = offsetof(struct profile, offers), .read = read_offers },
    { "envs", .offset = offsetof(struct profile, envs), .read = read_named },
    { "data", .offset = offsetof(struct profile, data), .read = read_data },
    { "aliases", .offset = offsetof(struct profile, aliases), .read = read_aliases },
    { "import", parse_off, offsetof(struct profile, no_import) },
    { "folders", .offset = offsetof(struct profile, folders), .read = read_folders },
    { "rates", .offset = offsetof(struct profile, rates), .read = read_rates },
    { "balance", .offset = offsetof(struct profile, balance), .read = read_balance },
    { 0 },
};

static int syntax_error(struct arena *arena, const yaml_parser_t *parser, const char *yaml,
                        struct error *err)
{
    struct texts lines = text_split(arena, yaml, '\n');
    size_t number = parser->problem_mark.line;

    if (parser->error == YAML_READER_ERROR) /* it gives an offset in place of a line */
        number = text_split(arena, utf8_cut(arena, yaml, parser->problem_offset), '\n').count - 1;
    const char *line = number < lines.count ? lines.items[number] : "";
    bool has_tab = strspn(line, " \t") > strspn(line, " ");

    return fail(err, ERROR_INVALID, "line %zu: %s", number + 1,
                has_tab ? "it is indented with a tab, and YAML needs spaces" : parser->problem);
}

/* libyaml takes quadratic time over brackets within brackets. */
static bool nests_too_deeply(const char *yaml)
{
    for (int depth = 0; *yaml; yaml++) {
        depth = MAX(0, depth + (strchr("[{", *yaml) != NULL) - (strchr("]}", *yaml) != NULL));
        if (depth > DEEPEST_NESTING)
            return true;
    }
    return false;
}

static int check_complete(const struct profile *profile, struct error *err)
{
    const char *missing = !profile->scheduler          ? "scheduler"
                          : !profile->work_dir         ? "work_dir"
                          : profile->offers.count == 0 ? "offers"
                                                       : NULL;

    return missing ? fail(err, ERROR_INVALID, "`%s` is missing or empty", missing) : 0;
}

int profile_read(struct arena *arena, const char *yaml, struct profile *profile, struct error *err)
{
    struct reader reader = { .arena = arena };
    yaml_parser_t parser;
    int result;

    *profile = (struct profile){ .poll_s = DEFAULT_POLL_S,
                                 .max_queued = DEFAULT_MAX_QUEUED,
                                 .keep_s = DEFAULT_KEEP_S,
                                 .races = true,
                                 .forwards = true };
    const char *pasted = strstr(yaml, "\xc2\xa0");

    if (pasted)
        return fail(err, ERROR_INVALID,
                    "line %zu: it has a no-break space, as from a web page; type a plain one",
                    text_split(arena, arena_copy(arena, yaml, pasted - yaml), '\n').count);
    if (nests_too_deeply(yaml))
        return fail(err, ERROR_INVALID, "its brackets nest more than %d deep", DEEPEST_NESTING);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    if (yaml_parser_load(&parser, &reader.document)) {
        const yaml_node_t *root = yaml_document_get_root_node(&reader.document);

        result = root ? read_mapping(&reader, profile_keys, root, profile, err) : 0;
        yaml_document_delete(&reader.document);
    } else {
        result = syntax_error(arena, &parser, yaml, err);
    }
    yaml_parser_delete(&parser);
    return result < 0 ? -1 : check_complete(profile, err);
}
