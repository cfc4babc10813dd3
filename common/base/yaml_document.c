#include "berth/base/yaml_document.h"

#include <string.h>

#include "berth/base/utf8.h"

#define DEEPEST_NESTING 16

int parse_yes_or_no(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const names[] = { "no", "yes", "false", "true", "off", "on", NULL };
    int value;

    if (enum_from_name(names, text_lower(arena, text), &value, err) < 0)
        return fail(err, ERROR_INVALID, "'%.80s' is not yes or no", text);
    *(bool *)out = value % 2;
    return 0;
}

const char *write_scalar(struct arena *arena, const char *text)
{
    if (!text || (text_made_of(text, LETTERS DIGITS "_-./=@+") && *text != '@'))
        return text;
    return text_format(arena, "'%s'", texts_join(arena, text_split(arena, text, '\''), "''"));
}

const char *key_name(struct arena *arena, const struct pair *pair)
{
    return texts_join(arena, text_split(arena, text_lower(arena, pair->name), '-'), "_");
}

int at_line(const yaml_node_t *node, struct error *err)
{
    return fail_within(err, "line %zu", node->start_mark.line + 1);
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(reader->document, index);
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
        const char *folded = reader->keeps_case ? name : text_lower(reader->arena, name);

        if (texts_have(seen, folded)) {
            error_set(err, ERROR_INVALID, "%s is given twice", name);
            return at_line(key, err);
        }
        LIST_ADD(reader->arena, seen, folded);
        LIST_ADD(reader->arena, *pairs, { name, key, node_at(reader, at->value) });
    }
    return 0;
}

static int read_keys(struct reader *reader, const struct key *keys, struct pairs pairs,
                     void *record, struct error *err)
{
    struct arena *arena = reader->arena;

    FOR_EACH (pair, pairs) {
        const char *name = key_name(arena, pair);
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

int read_mapping(struct reader *reader, const struct key *keys, const yaml_node_t *node,
                 void *record, struct error *err)
{
    struct pairs pairs;

    return read_pairs(reader, node, &pairs, err) < 0 ? -1
                                                     : read_keys(reader, keys, pairs, record, err);
}

static int syntax_error(struct arena *arena, const yaml_parser_t *parser, const char *yaml,
                        struct error *err)
{
    struct texts lines = text_split(arena, yaml, '\n');
    bool lacks_colon = text_equal(parser->context, "while scanning a simple key");
    size_t number = lacks_colon ? parser->context_mark.line : parser->problem_mark.line;

    if (parser->error == YAML_READER_ERROR) /* libyaml then gives a byte offset, not a line */
        number = text_split(arena, utf8_cut(arena, yaml, parser->problem_offset), '\n').count - 1;
    const char *line = number < lines.count ? lines.items[number] : "";
    const char *problem = parser->problem;

    if (strspn(line, " \t") > strspn(line, " "))
        problem = "it is indented with a tab, and YAML needs spaces";
    else if (strstr(problem, "alias") || strstr(text_or(parser->context, ""), "alias"))
        problem = "a value that starts with * needs quotes";
    else if (text_after(problem, "mapping values are not allowed"))
        problem = "a key cannot be here; indent it like the others, or put quotes around a value "
                  "that has a colon";
    return fail(err, ERROR_INVALID, "line %zu: %s", number + 1, problem);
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

static void delete_document(void *document)
{
    yaml_document_delete(document);
}

/* Loads the parser's next document, which lasts as long as the arena. */
static int load_next(struct arena *arena, yaml_parser_t *parser, const char *yaml,
                     yaml_document_t **document, struct error *err)
{
    *document = arena_alloc(arena, sizeof **document);
    if (!yaml_parser_load(parser, *document))
        return syntax_error(arena, parser, yaml, err);
    arena_defer(arena, delete_document, *document);
    return 0;
}

int document_load(struct reader *reader, const char *yaml, struct pairs *pairs, struct error *err)
{
    struct arena *arena = reader->arena;
    const char *pasted = strstr(yaml, "\xc2\xa0");
    yaml_document_t *second = NULL;
    yaml_parser_t parser;

    *pairs = (struct pairs){ 0 };
    if (pasted)
        return fail(err, ERROR_INVALID,
                    "line %zu: it has a no-break space, as from a web page; type a plain one",
                    text_split(arena, arena_copy(arena, yaml, pasted - yaml), '\n').count);
    if (nests_too_deeply(yaml))
        return fail(err, ERROR_INVALID, "its brackets nest more than %d deep", DEEPEST_NESTING);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    bool failed = load_next(arena, &parser, yaml, &reader->document, err) < 0
                  || (reader->is_whole && load_next(arena, &parser, yaml, &second, err) < 0);

    yaml_parser_delete(&parser);
    if (failed)
        return -1;

    const yaml_node_t *root = yaml_document_get_root_node(reader->document),
                      *more = second ? yaml_document_get_root_node(second) : NULL;

    if (more && !text_equal(read_scalar(reader, more), "")) {
        error_set(err, ERROR_INVALID, "a second document begins; remove the --- above");
        return at_line(more, err);
    }
    return root ? read_pairs(reader, root, pairs, err) : 0;
}

int document_read(struct arena *arena, const char *yaml, const struct key *keys, void *record,
                  struct error *err)
{
    struct reader reader = { .arena = arena };
    struct pairs pairs;

    return document_load(&reader, yaml, &pairs, err) < 0
               ? -1
               : read_keys(&reader, keys, pairs, record, err);
}
