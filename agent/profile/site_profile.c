/* A profile is taken apart into entries, each of which is written anew from its parsed nodes. So no
 * comment, anchor or spelling of the original gets through. */
#include "profile/site_profile.h"

#include <string.h>
#include <unistd.h>

#include "berth/base/credentials.h"
#include "berth/base/utf8.h"
#include "berth/base/yaml_document.h"
#include "berth/os/file.h"
#include "profile/presets.h"
#include "profile/read.h"

#define DEEPEST 4 /* an offer's table of QoS; YAML's aliases could nest for ever */

/* The keys that are published whole, in the order in which they are written. */
#define SITE_KEYS                                                                                  \
    "scheduler", "scheduler_env", "poll", "max_queued", "cpu_limit", "race", "forward", "export",  \
        "prepare", "balance", "rates", "aliases", "offers", "adjust"

/* In an offer or under `balance`, these say who pays. */
#define ACCOUNT_KEYS "account", "accounts", "default_account"

/* In each list, a setting's value is the entry's whole text. */
struct entries {
    struct setting_list keys, envs, data;
};

struct filter {
    struct arena *arena;
    struct reader *reader;
    struct entries entries;
    int64_t bytes_left;    /* YAML's aliases can make a short text very long */
    struct offers presets; /* the offers of all presets */

    const struct profile *new_profile; /* OWN of site_profile_merge(); NULL when publishing */
};

/* YAML ends a line at U+2028 and U+2029 too, and a profile may not have a no-break space. */
static bool is_harmless(struct arena *arena, const char *text)
{
    static const char *const invisible[] = { "\xe2\x80\xa8", "\xe2\x80\xa9", "\xc2\xa0",
                                             BYTE_ORDER_MARK };
    struct bytes rest = bytes_of(text);

    return utf8_is_plain(texts_join(arena, text_words(arena, text, "\t\n"), " "))
           && !text_has_any(text, invisible, COUNT(invisible)) && !credential_next(&rest).data;
}

/* Whether an option or a scheduler's variable names who pays, who is mailed, or a token. */
static bool is_personal(struct arena *arena, const char *text)
{
    static const char *const words[] = { "account", "group_list", "mail-user", "wckey", "jwt" };
    struct texts starts = TEXTS("-A", "-P", "-M", "--acco");

    FOR_EACH (start, starts)
        if (text_after(text, *start))
            return true;
    return text_has_any(text_lower(arena, text), words, COUNT(words))
           || (*text != '-' && is_credential_variable(text));
}

/* TEXT, or NULL if it is not harmless or the profile has passed its limit. The write_ functions
 * below also return NULL for what cannot be published. */

static const char *checked(struct filter *filter, const char *text)
{
    filter->bytes_left -= (int64_t)strlen(text_or(text, "")) + 1;
    return text && filter->bytes_left >= 0 && is_harmless(filter->arena, text) ? text : NULL;
}

static const char *write_word(struct filter *filter, const char *text)
{
    return checked(filter, text) && !strchr(text, '\n') ? write_scalar(filter->arena, text) : NULL;
}

static const char *write_flow(struct filter *filter, const yaml_node_t *node, int depth);

/* `options` or `scheduler_env`, without the personal items. An option that the preset has too
 * belongs to the site, and stays. */
static const char *write_options(struct filter *filter, const yaml_node_t *node,
                                 const struct offer *preset)
{
    struct items items = read_items(filter->reader, node);
    struct texts kept = { 0 };

    FOR_EACH (item, items) {
        const char *text = read_scalar(filter->reader, *item), *word = write_word(filter, text);

        if (filter->bytes_left < 0)
            return NULL;
        if (word
            && (!is_personal(filter->arena, text) || (preset && texts_have(preset->options, text))))
            LIST_ADD(filter->arena, kept, word);
    }
    return text_format(filter->arena, "[%s]", texts_join(filter->arena, kept, ", "));
}

/* Adds "KEY: VALUE" to PARTS for each of the PAIRS that does not say who pays. PRESET is the
 * preset's offer that the pairs describe, or NULL. */
static bool write_pairs(struct filter *filter, struct pairs pairs, const struct offer *preset,
                        int depth, struct texts *parts)
{
    FOR_EACH (pair, pairs) {
        const char *name = key_name(filter->arena, pair), *key = write_word(filter, pair->name);

        if (key && texts_have(TEXTS(ACCOUNT_KEYS), name))
            continue;
        const char *value = !key ? NULL
                            : text_equal(name, "options")
                                ? write_options(filter, pair->value, preset)
                                : write_flow(filter, pair->value, depth + 1);

        if (!value)
            return false;
        LIST_ADD(filter->arena, *parts, text_format(filter->arena, "%s: %s", key, value));
    }
    return true;
}

/* Any node, on one line. */
static const char *write_flow(struct filter *filter, const yaml_node_t *node, int depth)
{
    struct arena *arena = filter->arena;
    struct texts parts = { 0 };
    struct error ignored;
    struct pairs pairs;

    if (node->type == YAML_SCALAR_NODE)
        return write_word(filter, read_scalar(filter->reader, node));
    if (depth > DEEPEST || !checked(filter, ""))
        return NULL;
    if (node->type == YAML_MAPPING_NODE)
        return read_pairs(filter->reader, node, &pairs, &ignored) == 0
                       && write_pairs(filter, pairs, NULL, depth, &parts)
                   ? text_format(arena, "{%s}", texts_join(arena, parts, ", "))
                   : NULL;
    struct items items = read_items(filter->reader, node);

    FOR_EACH (item, items) {
        LIST_ADD(arena, parts, write_flow(filter, *item, depth + 1));
        if (!*LIST_LAST(parts))
            return NULL;
    }
    return text_format(arena, "[%s]", texts_join(arena, parts, ", "));
}

/* The offer of a preset that has this NAME, and the partition among these PAIRS; or NULL. */
static const struct offer *preset_offer(struct filter *filter, const char *name, struct pairs pairs)
{
    const char *partition = NULL;

    FOR_EACH (pair, pairs)
        if (text_equal(key_name(filter->arena, pair), "partition"))
            partition = read_scalar(filter->reader, pair->value);
    FOR_EACH (offer, filter->presets)
        if (text_equal(offer->name, name) && text_equal(offer->partition, partition))
            return offer;
    return NULL;
}

/* A preset knows how its site spells the account of each offer, as in abc@v100. */
static const char *write_offer(struct filter *filter, const struct pair *offer)
{
    struct arena *arena = filter->arena;
    struct texts parts = { 0 };
    struct error ignored;
    struct pairs pairs;

    if (read_pairs(filter->reader, offer->value, &pairs, &ignored) < 0)
        return NULL;
    const struct offer *preset = preset_offer(filter, offer->name, pairs);
    const char *account =
        filter->new_profile ? text_or(preset ? preset->account : NULL, filter->new_profile->account)
                            : NULL;

    if (!write_pairs(filter, pairs, preset, 1, &parts))
        return NULL;
    if (account)
        LIST_ADD(arena, parts, text_format(arena, "account: %s", write_scalar(arena, account)));
    return text_format(arena, "{%s}", texts_join(arena, parts, ", "));
}

/* An environment's lines, as a block. */
static const char *write_lines(struct filter *filter, const struct pair *env)
{
    struct arena *arena = filter->arena;
    const char *text = checked(filter, read_scalar(filter->reader, env->value));

    return text ? text_format(arena, "|\n    %s",
                              texts_join(arena, text_split(arena, text, '\n'), "\n    "))
                : NULL;
}

/* A path in the owner's home folder is written out, since ~ means another folder to others. */
static const char *write_path(struct filter *filter, const struct pair *set)
{
    const char *path = read_scalar(filter->reader, set->value);
    struct error ignored;

    if (!checked(filter, path) || path_absolute(filter->arena, path, &path, &ignored) < 0
        || (filter->new_profile && access(path, R_OK) < 0))
        return NULL;
    return write_word(filter, path);
}

static const char *write_nested(struct filter *filter, const struct pair *pair)
{
    return write_flow(filter, pair->value, 1);
}

/* Adds to LINES an indented entry for each pair of the mapping NODE, and leaves out those that
 * WRITE cannot publish. */
static void filter_pairs(struct filter *filter, const yaml_node_t *node,
                         const char *(*write)(struct filter *, const struct pair *),
                         struct setting_list *lines)
{
    struct arena *arena = filter->arena;
    struct error ignored;
    struct pairs pairs;

    if (read_pairs(filter->reader, node, &pairs, &ignored) < 0)
        return;
    FOR_EACH (pair, pairs) {
        const char *key = write_word(filter, pair->name), *value = key ? write(filter, pair) : NULL;

        if (value)
            LIST_ADD(
                arena, *lines,
                { text_lower(arena, pair->name), text_format(arena, "  %s: %s\n", key, value) });
    }
}

/* "KEY:" and its LINES, or "" without any. */
static const char *write_block(struct arena *arena, const char *key, struct setting_list lines)
{
    struct buf text = { .arena = arena };

    FOR_EACH (line, lines)
        buf_printf(&text, "%s", line->value);
    return lines.count > 0 ? text_format(arena, "%s:\n%s", key, buf_text(&text)) : "";
}

/* A list with an item on each line, or "". */
static const char *write_list(struct filter *filter, const char *key, const yaml_node_t *node)
{
    struct items items = read_items(filter->reader, node);
    struct setting_list lines = { 0 };

    FOR_EACH (item, items) {
        const char *value = write_flow(filter, *item, 1);

        if (!value)
            return "";
        LIST_ADD(filter->arena, lines, { key, text_format(filter->arena, "  - %s\n", value) });
    }
    return write_block(filter->arena, key, lines);
}

/* Every profile has `poll` and `max_queued`, so they are published only if someone has changed
 * their values. */
static bool is_default(struct arena *arena, const char *key, const char *value)
{
    return (text_equal(key, "poll") && text_equal(value, format_duration(arena, DEFAULT_POLL_S)))
           || (text_equal(key, "max_queued")
               && text_equal(value, format_integer(arena, DEFAULT_MAX_QUEUED)));
}

/* The text of one of the SITE_KEYS, or "". */
static const char *write_key(struct filter *filter, const char *key, const yaml_node_t *node)
{
    struct arena *arena = filter->arena;
    struct setting_list lines = { 0 };

    if (text_equal(key, "scheduler_env") && filter->new_profile
        && filter->new_profile->scheduler_env.count > 0)
        return "";
    if (text_equal(key, "rates") && node->type == YAML_SEQUENCE_NODE)
        return write_list(filter, key, node);
    if (texts_have(TEXTS("offers", "adjust", "aliases"), key)) {
        filter_pairs(filter, node, text_equal(key, "offers") ? write_offer : write_nested, &lines);
        return write_block(arena, key, lines);
    }
    const char *value = text_equal(key, "scheduler_env") ? write_options(filter, node, NULL)
                                                         : write_flow(filter, node, 0);

    if (!value || text_equal(value, "[]") || is_default(arena, key, value))
        return "";
    return text_format(arena, "%s: %s\n", key, value);
}

static void filter_keys(struct filter *filter, struct pairs pairs)
{
    FOR_EACH (pair, pairs) {
        const char *key = key_name(filter->arena, pair);
        const char *text =
            texts_have(TEXTS(SITE_KEYS), key) ? write_key(filter, key, pair->value) : "";

        if (*text)
            LIST_ADD(filter->arena, filter->entries.keys, { key, text });
        if (text_equal(key, "envs"))
            filter_pairs(filter, pair->value, write_lines, &filter->entries.envs);
        if (text_equal(key, "data"))
            filter_pairs(filter, pair->value, write_path, &filter->entries.data);
    }
}

static const char *write_entries(struct arena *arena, const struct entries *entries)
{
    struct texts keys = TEXTS(SITE_KEYS);
    struct buf yaml = { .arena = arena };

    FOR_EACH (key, keys)
        buf_printf(&yaml, "%s", text_or(setting_value(entries->keys, *key), ""));
    buf_printf(&yaml, "%s%s", write_block(arena, "envs", entries->envs),
               write_block(arena, "data", entries->data));
    return buf_text(&yaml);
}

/* Takes YAML apart into the filter's entries. */
static int filter_profile(struct filter *filter, const char *yaml, struct error *err)
{
    struct pairs pairs;

    filter->reader = arena_copy(filter->arena, &(struct reader){ .arena = filter->arena },
                                sizeof(struct reader));
    filter->entries = (struct entries){ 0 };
    filter->bytes_left = LIMIT_SITE_PROFILE;
    if (document_load(filter->reader, yaml, &pairs, err) < 0)
        return -1;
    filter_keys(filter, pairs);
    if (filter->bytes_left < 0
        || strlen(write_entries(filter->arena, &filter->entries)) > LIMIT_SITE_PROFILE)
        return fail(err, ERROR_TOO_LARGE,
                    "the site's settings take more than %d KiB; shorten them, or write "
                    "`publish: no`",
                    (int)(LIMIT_SITE_PROFILE / KIB));
    return 0;
}

int site_profile_extract(struct arena *arena, const char *yaml, const char **published,
                         struct error *err)
{
    struct filter filter = { arena, .presets = preset_offers(arena, NULL) };

    if (filter_profile(&filter, yaml, err) < 0)
        return -1;
    *published = write_entries(arena, &filter.entries);
    return 0;
}

/* KNOWN, plus the settings of MORE whose names KNOWN lacks. If KNOWN has one of the EXCLUSIVE
 * names, no other of those names is added. */
static struct setting_list add_new(struct arena *arena, struct setting_list known,
                                   struct setting_list more, struct texts exclusive)
{
    struct setting_list all = { 0 };
    bool has_exclusive = false;

    FOR_EACH (setting, known) {
        LIST_ADD(arena, all, *setting);
        has_exclusive |= texts_have(exclusive, setting->name);
    }
    FOR_EACH (setting, more)
        if (!setting_value(known, setting->name)
            && !(has_exclusive && texts_have(exclusive, setting->name)))
            LIST_ADD(arena, all, *setting);
    return all;
}

const char *site_profile_merge(struct arena *arena, struct texts published,
                               const struct profile *own)
{
    struct filter filter = { arena, .presets = preset_offers(arena, preset_account(own->account)),
                             .new_profile = own };
    const char *first_line = text_format(arena, "scheduler: %s\n", own->scheduler), *taken = "";
    struct entries merged = { 0 };
    struct profile profile;
    struct error ignored; /* a profile that would spoil the new one is passed over */

    FOR_EACH (yaml, published) {
        if (filter_profile(&filter, *yaml, &ignored) < 0
            || !text_equal(setting_value(filter.entries.keys, "scheduler"), first_line))
            continue;
        struct entries trial = {
            add_new(arena, merged.keys, filter.entries.keys, TEXTS("offers", "adjust")),
            add_new(arena, merged.envs, filter.entries.envs, (struct texts){ 0 }),
            add_new(arena, merged.data, filter.entries.data, (struct texts){ 0 }),
        };
        const char *text = write_entries(arena, &trial);

        if (strlen(text) <= 2 * LIMIT_SITE_PROFILE
            && profile_read(arena, text_format(arena, "work_dir: /\n%s", text), &profile, &ignored)
                   == 0) {
            merged = trial;
            taken = text_after(text, first_line);
        }
    }
    return taken;
}
