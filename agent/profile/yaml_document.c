#include "profile/yaml_document.h"

#include <string.h>

#include "berth/base/utf8.h"

#define DEEPEST_NESTING 16

int at_line(const yaml_node_t *node, struct error *err)
{
    return fail_within(err, "line %zu", node->start_mark.line + 1);
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

const char *read_scalar(struct reader *reader, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    return text_trim(reader->arena, (const char *)node->data.scalar.value);
}

struct items read_items(struct reader *reader, const yaml_node_t *node)
{
    struct items items = { 0 };

    if (node->type != YAML_SEQUENCE_NODE)
        LIST_ADD(reader->arena, items, node);
    else
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            LIST_ADD(reader->arena, items, node_at(reader, *item));
    return items;
}

int read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
               struct error *err)
{
    const char *text = read_scalar(reader, node);

    if (!text)
        error_set(err, ERROR_INVALID, "must be %s",
                  key->is_list ? "a plain list" : "a single value");
    else if (!*text || key->parse(reader->arena, text, (char *)record + key->offset, err) == 0)
        return 0;
    error_prefix(err, "%s", key->name);
    return at_line(node, err);
}

int read_key(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
             struct error *err)
{
    if (key->read)
        return key->read(reader, node, (char *)record + key->offset, err);
    if (!key->is_list)
        return read_value(reader, key, node, record, err);
    struct items items = read_items(reader, node);

    FOR_EACH (item, items)
        if (read_value(reader, key, *item, record, err) < 0)
            return -1;
    return 0;
}

int read_pairs(struct reader *reader, const yaml_node_t *node, struct pairs *pairs,
               struct error *err)
{
    struct texts seen = { 0 };

    *pairs = (struct pairs){ 0 };
    if (text_equal(read_scalar(reader, node), ""))
        return 0;
    if (node->type != YAML_MAPPING_NODE) {
        error_set(err, ERROR_INVALID, "expected lines of the form `key: value`");
        return at_line(node, err);
    }
    for (const yaml_node_pair_t *at = node->data.mapping.pairs.start;
         at < node->data.mapping.pairs.top; at++) {
        const yaml_node_t *key = node_at(reader, at->key);
        const char *name = text_or(read_scalar(reader, key), "");

        if (texts_have(seen, text_lower(reader->arena, name))) {
            error_set(err, ERROR_INVALID, "%s is given twice", name);
            return at_line(key, err);
        }
        LIST_ADD(reader->arena, seen, text_lower(reader->arena, name));
        LIST_ADD(reader->arena, *pairs, { name, key, node_at(reader, at->value) });
    }
    return 0;
}

int read_mapping(struct reader *reader, const struct key *keys, const yaml_node_t *node,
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

static int syntax_error(struct arena *arena, const yaml_parser_t *parser, const char *yaml,
                        struct error *err)
{
    struct texts lines = text_split(arena, yaml, '\n');
    size_t number = parser->problem_mark.line;

    if (parser->error == YAML_READER_ERROR) /* libyaml then gives a byte offset, not a line */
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

int document_read(struct arena *arena, const char *yaml, const struct key *keys, void *record,
                  struct error *err)
{
    struct reader reader = { .arena = arena };
    yaml_parser_t parser;
    int result;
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

        result =
            root ? (keys->name ? read_mapping : read_key)(&reader, keys, root, record, err) : 0;
        yaml_document_delete(&reader.document);
    } else {
        result = syntax_error(arena, &parser, yaml, err);
    }
    yaml_parser_delete(&parser);
    return result;
}
