/* A key's YAML becomes the words that would follow its flag on a command line in the current
 * folder. The flag's row says which forms of YAML make sense: a list if the flag can be repeated,
 * and a mapping if its value has a name, as in NAME=VALUE. */
#include "submit/project_yaml.h"

#include <fnmatch.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/yaml_document.h"
#include "script/pasted.h"

#define TAB_WIDTH 8

/* The flags that are no keys. A berth.yaml can come with a cloned repository, so it cannot reach
 * for what is the user's own, or agree to something in the user's name. */
static const struct {
    const char *keys, *reason;
} typed_only[] = {
    { "after after-any after-fail from take begin hold dry-run", "it is about one submission" },
    { "secret", "only you may choose which of your variables are sent" },
    { "here chdir", "only you may let a job run in a folder of yours" },
    { "large move", "only you may agree to a large transfer" },
};

struct project_reader {
    struct arena *arena;
    struct reader yaml;
    struct texts below;
    size_t value_count;
    struct job_settings settings; /* what the keys so far give, to check each against the others */
};

struct project_option *project_option(struct project_options options, const char *key)
{
    FOR_EACH (option, options)
        if (text_equal(option->key, key))
            return option;
    return NULL;
}

const struct flag *project_flag(struct arena *arena, const char *key, struct error *err)
{
    struct flags flags = flags_of(arena, job_flags);
    const char *hint = "the keys are the options of `berth submit --help`";

    for (size_t i = 0; i < COUNT(typed_only); i++) {
        if (texts_have(text_words(arena, typed_only[i].keys, " "), key)) {
            error_set(err, ERROR_INVALID, "%s cannot be a default, since %s; type --%s instead",
                      key, typed_only[i].reason, key);
            return NULL;
        }
    }
    FOR_EACH (flag, flags) {
        const char *name = text_after(flag->name, "--");

        if (text_equal(key, name))
            return flag;
        if (text_is_typo(key, name))
            hint = text_format(arena, "did you mean %s?", name);
    }
    error_set(err, ERROR_INVALID, "unknown key '%.80s'; %s", key, hint);
    return NULL;
}

int project_option_set(struct arena *arena, const struct project_option *option,
                       struct job_settings *settings, struct error *err)
{
    parse_fn *parse = option->flag->value ? option->flag->parse : parse_yes_or_no;

    FOR_EACH (value, option->values)
        if (parse(arena, *value, (char *)settings + option->flag->offset, err) < 0)
            return -1;
    return 0;
}

/* The mark after the name in a value of the form NAME=VALUE or CLUSTER:TEXT; or NULL. */
static const char *name_mark(const struct flag *flag)
{
    return strpbrk(text_or(flag->value, ""), "=:");
}

static bool takes_many(const struct flag *flag)
{
    return name_mark(flag) || strchr(text_or(flag->value, ""), ',') || flag->parse == parse_texts;
}

/* Reads one value. Nothing, `~` and `null` are YAML's ways to give none, and give "". */
static int read_text(struct project_reader *self, const yaml_node_t *node, const char **text,
                     struct error *err)
{
    *text = read_scalar(&self->yaml, node);
    if (++self->value_count > LIMIT_PROJECT_VALUES)
        return fail(err, ERROR_TOO_LARGE, "the file has more than the limit of %d values",
                    LIMIT_PROJECT_VALUES);
    if (!*text)
        return fail(err, ERROR_INVALID, "a single value belongs here, not a list or `name: value`");
    if (*node->tag == '!')
        return fail(err, ERROR_INVALID, "a value that starts with ! needs quotes");
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE
        && texts_have(TEXTS("~", "null", "Null", "NULL"), *text))
        *text = "";
    return 0;
}

/* Reads `NAME: VALUE` as NAME=VALUE. A list after the name is the values of one sweep, or else so
 * many options of one cluster. */
static int read_named(struct project_reader *self, const struct pair *pair,
                      struct project_option *option, struct error *err)
{
    const char *mark = name_mark(option->flag), *text;
    struct items items = read_items(&self->yaml, pair->value);
    struct texts texts = { 0 };

    if (items.count == 0 || (items.count > 1 && *mark == '=' && !strchr(mark, ',')))
        return fail(err, ERROR_INVALID, "%.80s needs one value; put brackets in quotes",
                    pair->name);
    FOR_EACH (item, items) {
        if (read_text(self, *item, &text, err) < 0)
            return -1;
        LIST_ADD(self->arena, texts, text);
    }
    text = texts_join(self->arena, texts, *mark == '=' ? "," : " ");
    LIST_ADD(self->arena, option->values,
             text_format(self->arena, "%s%c%s", pair->name, *mark, text));
    return 0;
}

/* Adds the values of one ITEM: the key's whole value, or one entry of its list. */
static int read_item(struct project_reader *self, const yaml_node_t *item, bool is_whole,
                     struct project_option *option, struct error *err)
{
    struct arena *arena = self->arena;
    const char *text;

    if (read_text(self, item, &text, err) < 0)
        return -1;
    bool has_commas = is_whole && option->flag->parse == parse_texts && !name_mark(option->flag);
    struct texts parts = text_words(arena, text, has_commas ? "," : "");

    FOR_EACH (part, parts)
        LIST_ADD(arena, option->values, text_trim(arena, *part));
    return 0;
}

const char *path_above(struct arena *arena, size_t folders, const char *path)
{
    while (folders-- > 0)
        path = text_format(arena, "../%s", path);
    return path;
}

/* A pattern of `fetch` counts from the project's folder, and one of --fetch from the current
 * folder, BELOW. A bare name matches at any depth in both. */
static const char *pattern_from_here(struct arena *arena, struct texts below, const char *pattern)
{
    const char *sign = *pattern == '!' ? "!" : "", *rest = pattern + strlen(sign);
    size_t shared = 0;

    if (below.count == 0 || (*rest != '/' && text_words(arena, rest, "/").count == 1))
        return pattern;
    rest = text_or(text_after(rest, "./"), rest + (*rest == '/'));
    while (shared < below.count && *rest && !text_after(rest, "**")
           && fnmatch(text_until(arena, rest, "/"), below.items[shared], 0) == 0) {
        rest += strcspn(rest, "/");
        rest += *rest == '/';
        shared++;
    }
    bool is_inside = shared == below.count || !*rest || text_after(rest, "**");

    rest = *rest ? rest : "*";
    return is_inside
               ? text_format(arena, "%s/%s", sign, rest)
               : text_format(arena, "%s%s", sign, path_above(arena, below.count - shared, rest));
}

static const char *value_from_here(const struct project_reader *self, const char *key,
                                   const char *value)
{
    bool is_path =
        text_equal(key, "without") || (text_equal(key, "env") && env_names_a_file(value));

    if (is_path)
        return strchr("/~", *value) ? value : path_above(self->arena, self->below.count, value);
    return text_equal(key, "fetch") ? pattern_from_here(self->arena, self->below, value) : value;
}

/* Some limits are checked only in a whole spec, so this completes the keys so far to one. */
static int check_as_a_job(const struct project_reader *self, struct error *err)
{
    struct spec spec = self->settings.spec;

    spec.name = text_or(spec.name, "job");
    spec.argv = TEXTS("true");
    spec.start = self->below.count > 0 ? texts_join(self->arena, self->below, "/") : NULL;
    spec.needs.env = NULL; /* a file is checked once the job's files are known */
    spec.tasks.array = text_or(spec.tasks.array, "1");
    if (spec.resources.gpus == NONE)
        spec.resources.gpus = MAX(1, spec.resources.nodes);
    return spec_check(&spec, err);
}

/* Reads and checks the values that one NODE adds to the OPTION. PAIR is set if NODE has a name. */
static int read_values(struct project_reader *self, const yaml_node_t *node, bool is_whole,
                       const struct pair *pair, struct project_option *option, struct error *err)
{
    struct project_option added = { option->key, option->flag };
    int result =
        pair ? read_named(self, pair, &added, err) : read_item(self, node, is_whole, &added, err);

    FOR_EACH (value, added.values)
        *value = value_from_here(self, option->key, *value);
    texts_add_all(self->arena, &option->values, added.values);
    if (result == 0 && project_option_set(self->arena, &added, &self->settings, err) == 0
        && check_as_a_job(self, err) == 0)
        return 0;
    error_prefix(err, "%s", option->key);
    return at_line(node, err);
}

static int read_option(struct project_reader *self, const yaml_node_t *value,
                       struct project_option *option, struct error *err)
{
    struct items items = read_items(&self->yaml, value);
    struct pairs pairs;

    if (items.count > 1 && !takes_many(option->flag))
        return read_values(self, value, true, NULL, option, err); /* which refuses the list */
    FOR_EACH (item, items) {
        if ((*item)->type != YAML_MAPPING_NODE || !name_mark(option->flag)) {
            if (read_values(self, *item, *item == value, NULL, option, err) < 0)
                return -1;
            continue;
        }
        if (read_pairs(&self->yaml, *item, &pairs, err) < 0)
            return -1;
        FOR_EACH (pair, pairs)
            if (read_values(self, pair->key, false, pair, option, err) < 0)
                return -1;
    }
    return 0;
}

/* "--gpu_mem" and "GPU-mem" are gpu-mem. */
static const char *key_of(struct arena *arena, const char *name)
{
    return texts_join(arena, text_words(arena, text_lower(arena, name), "-_"), "-");
}

/* Mends the slips that YAML forbids or misreads though their meaning is plain: the blanks and
 * quotes of a web page, a line that is indented with tabs, and a key with no space after its colon.
 */
static const char *mended(struct arena *arena, const char *yaml)
{
    struct texts lines = text_split(arena, yaml, '\n');

    FOR_EACH (line, lines) {
        const char *rest = as_typed(arena, *line, true);
        size_t key = strspn(rest, LETTERS "-_");
        int indent = 0;

        for (; *rest == ' ' || *rest == '\t'; rest++)
            indent += *rest == ' ' ? 1 : TAB_WIDTH - indent % TAB_WIDTH;
        if (key > 0 && rest[key] == ':')
            *line = text_format(arena, "%.*s: %s", (int)key, rest, rest + key + 1);
        else if (text_after(rest, "-\t"))
            *line = text_format(arena, "%*s- %s", indent, "", text_trim(arena, rest + 1));
        else
            *line = text_format(arena, "%*s%s", indent, "", rest);
    }
    return texts_join(arena, lines, "\n");
}

/* A key without a value says nothing, and neither does a switch that is off. */
static bool says_something(const struct project_option *option, const struct job_settings *settings)
{
    return option->flag->value ? option->values.count > 0
                               : *(const bool *)((const char *)settings + option->flag->offset);
}

int project_yaml_read(struct arena *arena, const char *yaml, struct texts below,
                      struct texts skipped, struct project_options *options, struct error *err)
{
    struct project_reader self = {
        arena, { arena, .keeps_case = true, .is_whole = true }, below, .settings = job_defaults
    };
    struct texts seen = { 0 };
    struct pairs pairs;

    *options = (struct project_options){ 0 };
    if (document_load(&self.yaml, mended(arena, yaml), &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        struct project_option option = { key_of(arena, pair->name),
                                         .line = pair->key->start_mark.line + 1 };

        option.flag = project_flag(arena, option.key, err);
        if (!option.flag)
            return at_line(pair->key, err);
        if (texts_have(seen, option.key))
            return fail(err, ERROR_INVALID, "line %zu: %s is given twice", option.line, option.key);
        LIST_ADD(arena, seen, option.key);
        if (!texts_have(skipped, option.key) && read_option(&self, pair->value, &option, err) < 0)
            return -1;
        if (says_something(&option, &self.settings))
            LIST_ADD(arena, *options, option);
    }
    return 0;
}
