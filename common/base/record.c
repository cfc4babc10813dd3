/* Compares, copies, writes and reads any struct by walking the fields of its schema. */
#include "berth/base/record.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"

static void release_json(void *json)
{
    json_decref(json);
}

json_t *json_keep(struct arena *arena, json_t *json)
{
    arena_defer(arena, release_json, json);
    return json;
}

int json_read(struct arena *arena, struct bytes text, json_t **json, struct error *err)
{
    json_error_t cause;

    *json = json_keep(arena, json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &cause));
    if (!*json)
        return fail(err, ERROR_INVALID, "not valid JSON: %s, at line %d, column %d", cause.text,
                    cause.line, cause.column);
    return 0;
}

const char *json_write(struct arena *arena, const json_t *json, size_t jansson_flags)
{
    /* With 15 digits an amount prints as it was typed: 0.1, not 0.10000000000000001. */
    char *text = json_dumps(json, jansson_flags | JSON_REAL_PRECISION(15));

    if (!text)
        abort(); /* out of memory */
    arena_defer(arena, free, text);
    return text;
}

static const char *key_of(const struct field *field)
{
    return text_or(field->key, field->name);
}

static const void *target_of(const void *pointer_member)
{
    return *(const void *const *)pointer_member;
}

/* Comparing. */

static bool lists_equal(const struct schema *schema, const void *a, const void *b)
{
    struct any_list x, y;

    memcpy(&x, a, sizeof x);
    memcpy(&y, b, sizeof y);
    bool equal = x.count == y.count;

    for (size_t at = 0; equal && at < x.count * schema->size; at += schema->size)
        equal = record_equal(schema, x.items + at, y.items + at);
    return equal;
}

static bool members_equal(const struct field *field, const void *a, const void *b)
{
    const struct bytes *x = a, *y = b;

    switch (field->type) {
    case FIELD_TEXT:
        return text_equal(*(const char *const *)a, *(const char *const *)b);
    case FIELD_TEXTS:
        return texts_equal(*(const struct texts *)a, *(const struct texts *)b);
    case FIELD_BOOL:
        return *(const bool *)a == *(const bool *)b;
    case FIELD_BYTES:
        return x->size == y->size && (x->size == 0 || memcmp(x->data, y->data, x->size) == 0);
    case FIELD_ENUM:
        return *(const int *)a == *(const int *)b;
    case FIELD_RECORD:
        return record_equal(field->schema, a, b);
    case FIELD_POINTER:
        return target_of(a) == target_of(b)
               || (target_of(a) && target_of(b)
                   && record_equal(field->schema, target_of(a), target_of(b)));
    case FIELD_LIST:
        return lists_equal(field->schema, a, b);
    default:
        return *(const int64_t *)a == *(const int64_t *)b;
    }
}

bool record_equal(const struct schema *schema, const void *a, const void *b)
{
    for (const struct field *field = schema->fields; field->name; field++)
        if (!members_equal(field, (const char *)a + field->offset, (const char *)b + field->offset))
            return false;
    return true;
}

/* Copying. Each detach function replaces the pointers in a member with pointers to new copies. */

static void detach_texts(struct arena *arena, struct texts *texts)
{
    struct texts old = *texts;

    *texts = (struct texts){ 0 };
    FOR_EACH (text, old)
        LIST_ADD(arena, *texts, text_copy(arena, *text));
}

static void detach_list(struct arena *arena, const struct schema *schema, void *list)
{
    struct any_list any;

    memcpy(&any, list, sizeof any);
    any.items = any.count ? arena_copy(arena, any.items, any.count * schema->size) : NULL;
    any.capacity = any.count;
    for (size_t i = 0; i < any.count; i++)
        record_detach(arena, schema, any.items + i * schema->size);
    memcpy(list, &any, sizeof any);
}

void record_detach(struct arena *arena, const struct schema *schema, void *record)
{
    for (const struct field *field = schema->fields; field->name; field++) {
        void *member = (char *)record + field->offset;
        struct bytes *bytes = member;

        if (field->type == FIELD_TEXT)
            *(const char **)member = text_copy(arena, *(const char **)member);
        else if (field->type == FIELD_TEXTS)
            detach_texts(arena, member);
        else if (field->type == FIELD_BYTES && bytes->data)
            bytes->data = arena_copy(arena, bytes->data, bytes->size);
        else if (field->type == FIELD_RECORD)
            record_detach(arena, field->schema, member);
        else if (field->type == FIELD_POINTER && target_of(member))
            *(const void **)member = record_copy(arena, field->schema, target_of(member));
        else if (field->type == FIELD_LIST)
            detach_list(arena, field->schema, member);
    }
}

void *record_copy(struct arena *arena, const struct schema *schema, const void *record)
{
    void *copy = arena_copy(arena, record, schema->size);

    record_detach(arena, schema, copy);
    return copy;
}

/* Writing. The static functions return a new reference. */

static json_t *encode_record(struct arena *arena, const struct schema *schema, const void *record);

static json_t *encode_text(struct arena *arena, const char *text)
{
    return text ? json_string(utf8_repair(arena, text)) : json_null();
}

static json_t *encode_amount(int64_t amount)
{
    if (amount == NONE)
        return json_null();
    return amount % MILLION ? json_real((double)amount / MILLION) : json_integer(amount / MILLION);
}

static json_t *encode_field(struct arena *arena, const struct field *field, const void *member)
{
    const int64_t *number = member;
    const struct bytes *bytes = member;

    switch (field->type) {
    case FIELD_TEXT:
        return encode_text(arena, *(const char *const *)member);
    case FIELD_TEXTS:
        return json_incref(texts_to_json(arena, *(const struct texts *)member));
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_INT:
    case FIELD_MAYBE:
        return *number == NONE ? json_null() : json_integer(*number);
    case FIELD_AMOUNT:
        return encode_amount(*number);
    case FIELD_TIME:
        return encode_text(arena, *number ? clock_format(arena, *number) : NULL);
    case FIELD_BYTES:
        return encode_text(arena, bytes->data ? base64_encode(arena, *bytes) : NULL);
    case FIELD_ENUM:
        return json_string(field->names[*(const int *)member]);
    case FIELD_RECORD:
        return encode_record(arena, field->schema, member);
    case FIELD_POINTER:
        return target_of(member) ? encode_record(arena, field->schema, target_of(member))
                                 : json_null();
    case FIELD_LIST:
        return json_incref(list_to_json(arena, field->schema, member));
    }
    abort();
}

static bool says_nothing(const struct field *field, const json_t *json)
{
    return json_is_null(json) || json_is_false(json)
           || (field->type == FIELD_INT && json_integer_value(json) == 0)
           || (json_is_array(json) && json_array_size(json) == 0)
           || (json_is_object(json) && json_object_size(json) == 0);
}

static json_t *encode_record(struct arena *arena, const struct schema *schema, const void *record)
{
    json_t *object = json_object();

    for (const struct field *field = schema->fields; field->name; field++) {
        json_t *value = encode_field(arena, field, (const char *)record + field->offset);

        if (!schema->strict || !says_nothing(field, value))
            json_object_set(object, key_of(field), value);
        json_decref(value);
    }
    return object;
}

json_t *record_to_json(struct arena *arena, const struct schema *schema, const void *record)
{
    return json_keep(arena, encode_record(arena, schema, record));
}

json_t *list_to_json(struct arena *arena, const struct schema *schema, const void *list)
{
    json_t *array = json_keep(arena, json_array());
    struct any_list any;

    memcpy(&any, list, sizeof any);
    for (size_t i = 0; i < any.count; i++)
        json_array_append_new(array, encode_record(arena, schema, any.items + i * schema->size));
    return array;
}

json_t *texts_to_json(struct arena *arena, struct texts texts)
{
    json_t *array = json_keep(arena, json_array());

    FOR_EACH (text, texts)
        json_array_append_new(array, encode_text(arena, *text));
    return array;
}

const char *record_write(struct arena *arena, const struct schema *schema, const void *record)
{
    return json_write(arena, record_to_json(arena, schema, record), JSON_COMPACT);
}

const char *list_write(struct arena *arena, const struct schema *schema, const void *list)
{
    return json_write(arena, list_to_json(arena, schema, list), JSON_COMPACT);
}

const char *texts_write(struct arena *arena, struct texts texts)
{
    return json_write(arena, texts_to_json(arena, texts), JSON_COMPACT);
}

/* Reading. */

static int expect(bool is_met, const char *what, struct error *err)
{
    return is_met ? 0 : fail(err, ERROR_INVALID, "must be %s", what);
}

int enum_from_name(const char *const *names, const char *name, int *value, struct error *err)
{
    for (*value = 0; names[*value]; ++*value)
        if (text_equal(names[*value], name))
            return 0;

    struct arena arena = { 0 };
    struct texts known = { .items = (const char **)names, .count = *value };

    error_set(err, ERROR_INVALID, "'%.80s' is not one of %s", text_or(name, ""),
              texts_join(&arena, known, ", "));
    arena_free(&arena);
    return -1;
}

int enum_check_names(const char *const *names, struct texts chosen, struct error *err)
{
    if (chosen.count > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "give at most %d", LIMIT_NAMES);
    FOR_EACH (name, chosen)
        if (enum_from_name(names, *name, &(int){ 0 }, err) < 0)
            return -1;
    return 0;
}

static int decode_texts(struct arena *arena, const json_t *json, struct texts *texts,
                        struct error *err)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        LIST_ADD(arena, *texts, json_string_value(json_array_get(json, i)));
    return expect(json_is_array(json) && !texts_have(*texts, NULL), "an array of strings", err);
}

static int decode_amount(const json_t *json, int64_t *amount, struct error *err)
{
    double value = json_number_value(json);

    if (!json_is_number(json) || value > LIMIT_AMOUNT || value < -LIMIT_AMOUNT)
        return expect(false, "a number of at most 12 digits", err);
    if (json_is_integer(json))
        *amount = json_integer_value(json) * MILLION;
    else
        *amount = (int64_t)(value * MILLION + (value < 0 ? -0.5 : 0.5));
    return 0;
}

static int decode_value(struct arena *arena, const struct field *field, const json_t *json,
                        void *member, struct error *err)
{
    const char *text = json_string_value(json);

    switch (field->type) {
    case FIELD_TEXT:
        *(const char **)member = text;
        return expect(text, "a string", err);
    case FIELD_TEXTS:
        return decode_texts(arena, json, member, err);
    case FIELD_BOOL:
        *(bool *)member = json_is_true(json);
        return expect(json_is_boolean(json), "true or false", err);
    case FIELD_INT:
    case FIELD_MAYBE:
        *(int64_t *)member = json_integer_value(json);
        return expect(json_is_integer(json), "a whole number", err);
    case FIELD_AMOUNT:
        return decode_amount(json, member, err);
    case FIELD_TIME:
        return expect(text && clock_parse(text, member), "a time in RFC 3339", err);
    case FIELD_BYTES:
        return expect(text && base64_decode(arena, text, member), "a string in base64", err);
    case FIELD_ENUM:
        return enum_from_name(field->names, text, member, err);
    case FIELD_RECORD:
        return record_from_json(arena, field->schema, json, member, err);
    case FIELD_POINTER:
        return record_from_json(arena, field->schema, json, *(void **)member, err);
    case FIELD_LIST:
        return list_from_json(arena, field->schema, json, member, err);
    }
    abort();
}

/* So that no pointer is NULL, even in a record that is absent. */
static void allocate_targets(struct arena *arena, const struct field *field, void *member)
{
    if (field->type == FIELD_POINTER)
        member = *(void **)member = arena_alloc(arena, field->schema->size);
    else if (field->type != FIELD_RECORD)
        return;
    for (const struct field *inner = field->schema->fields; inner->name; inner++)
        allocate_targets(arena, inner, (char *)member + inner->offset);
}

int field_from_json(struct arena *arena, const struct field *field, const json_t *json,
                    void *record, struct error *err)
{
    void *member = (char *)record + field->offset;

    allocate_targets(arena, field, member);
    if (json && !json_is_null(json)) {
        if (decode_value(arena, field, json, member, err) < 0)
            return fail_within(err, "%s", key_of(field));
    } else if (field->type == FIELD_MAYBE || field->type == FIELD_AMOUNT) {
        *(int64_t *)member = NONE;
    }
    return 0;
}

static int refuse_unknown_keys(const struct schema *schema, json_t *object, struct error *err)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const struct field *field = schema->fields;

        while (field->name && !text_equal(key_of(field), json_object_iter_key(at)))
            field++;
        if (!field->name)
            return fail(err, ERROR_INVALID, "the key '%.80s' is unknown to this version of Berth",
                        json_object_iter_key(at));
    }
    return 0;
}

static const json_t *value_for(const struct field *field, const json_t *object)
{
    const json_t *value = json_object_get(object, key_of(field));

    return value || !field->former_key ? value : json_object_get(object, field->former_key);
}

int record_from_json(struct arena *arena, const struct schema *schema, const json_t *json,
                     void *record, struct error *err)
{
    memset(record, 0, schema->size);
    if (expect(json_is_object(json), "a JSON object", err) < 0
        || (schema->strict && refuse_unknown_keys(schema, (json_t *)json, err) < 0))
        return -1;
    for (const struct field *field = schema->fields; field->name; field++)
        if (field_from_json(arena, field, value_for(field, json), record, err) < 0)
            return -1;
    return 0;
}

int list_from_json(struct arena *arena, const struct schema *schema, const json_t *json, void *list,
                   struct error *err)
{
    memset(list, 0, sizeof(struct any_list));
    for (size_t i = 0; i < json_array_size(json); i++)
        if (record_from_json(arena, schema, json_array_get(json, i),
                             list_append(arena, list, NULL, schema->size), err)
            < 0)
            return fail_within(err, "item %zu", i + 1);
    return expect(json_is_array(json), "an array", err);
}

int record_read(struct arena *arena, const struct schema *schema, struct bytes text, void *record,
                struct error *err)
{
    json_t *json;

    if (json_read(arena, text, &json, err) < 0)
        return -1;
    return record_from_json(arena, schema, json, record, err);
}
