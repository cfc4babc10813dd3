#include "profile/read_values.h"

int parse_span(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(int64_t *)out = 0;
    return text_equal(text_lower(arena, text), "unlimited")
               ? 0
               : parse_time_limit(arena, text, out, err);
}

int read_settings(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct pairs pairs;

    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        const char *value = read_scalar(reader, pair->value);

        if (!value || !*pair->name) {
            error_set(err, ERROR_INVALID,
                      "%.80s: must be a single value; for several lines, start with |", pair->name);
            return at_line(pair->key, err);
        }
        LIST_ADD(reader->arena, *(struct setting_list *)out, { pair->name, value });
    }
    return 0;
}
