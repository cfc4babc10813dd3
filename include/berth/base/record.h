/* A schema describes a struct once. JSON and database rows are read and written by it.
 *
 *     #define RECORD struct run
 *     const struct schema run_schema = SCHEMA(FIELD(node), TIME_FIELD(started_at));
 *     #undef RECORD
 *
 * A member's name is its JSON key and its SQL column, so to rename a member changes both. Where
 * the key must not change, add `.key = "old"` to the field. Where JSON with the old key is stored,
 * add `.former_key = "old"`.
 *
 * A JSON key that is absent or null is read as NULL, 0, false or empty; for a MAYBE_FIELD or an
 * AMOUNT_FIELD it is read as NONE, and for a POINTER_FIELD as a struct of zeros. In SQL, a query
 * must return a column for every field. */
#ifndef BERTH_BASE_RECORD_H
#define BERTH_BASE_RECORD_H

#include <jansson.h>

#include "berth/base/units.h"

enum field_type {
    FIELD_TEXT,    /* const char *; NULL is null */
    FIELD_TEXTS,   /* struct texts */
    FIELD_BOOL,    /* bool */
    FIELD_INT,     /* int64_t */
    FIELD_MAYBE,   /* int64_t; NONE is null */
    FIELD_AMOUNT,  /* int64_t millionths, a decimal number in JSON; NONE is null */
    FIELD_TIME,    /* int64_t milliseconds since 1970, RFC 3339 in JSON; 0 is null */
    FIELD_BYTES,   /* struct bytes, base64 in JSON */
    FIELD_ENUM,    /* an enum, by its names */
    FIELD_RECORD,  /* a struct with a schema */
    FIELD_POINTER, /* a pointer to a const struct with a schema, which records may share */
    FIELD_LIST,    /* a list of structs with a schema */
};

struct field {
    const char *name; /* of the struct's member */
    enum field_type type;
    size_t offset;
    const char *const *names; /* of an enum's values; the last is NULL */
    const struct schema *schema;
    const char *key;        /* in JSON, if it is not the name */
    const char *former_key; /* is read when the key is absent, and never written */
};

struct schema {
    size_t size;
    const struct field *fields; /* the last has no name */

    /* Set for the bodies of users' requests. An unknown key is then an error, since ignoring it
     * would do something other than what was asked. Empty members are left out when a strict record
     * is written, which keeps a stored spec short. */
    bool strict;
};

// clang-format off
#define FIELD(...)         PLAIN_FIELD(__VA_ARGS__, )
#define MAYBE_FIELD(...)   FIELD_OF(FIELD_MAYBE, __VA_ARGS__, )
#define AMOUNT_FIELD(...)  FIELD_OF(FIELD_AMOUNT, __VA_ARGS__, )
#define TIME_FIELD(...)    FIELD_OF(FIELD_TIME, __VA_ARGS__, )
#define ENUM_FIELD(member, ...)    FIELD_OF(FIELD_ENUM, member, .names = __VA_ARGS__)
#define RECORD_FIELD(member, ...)  FIELD_OF(FIELD_RECORD, member, .schema = &__VA_ARGS__)
#define POINTER_FIELD(member, ...) FIELD_OF(FIELD_POINTER, member, .schema = &__VA_ARGS__)
#define LIST_FIELD(member, ...)    FIELD_OF(FIELD_LIST, member, .schema = &__VA_ARGS__)

#define PLAIN_FIELD(member, ...)                                                                   \
    FIELD_OF(_Generic(((RECORD *)0)->member,                                                       \
                      const char *: FIELD_TEXT, struct texts: FIELD_TEXTS, bool: FIELD_BOOL,       \
                      int64_t: FIELD_INT, struct bytes: FIELD_BYTES),                              \
             member, __VA_ARGS__)
#define FIELD_OF(type, member, ...)  { #member, type, offsetof(RECORD, member), __VA_ARGS__ }

#define SCHEMA(...)         { sizeof(RECORD), (const struct field[]){ __VA_ARGS__, { 0 } }, false }
#define STRICT_SCHEMA(...)  { sizeof(RECORD), (const struct field[]){ __VA_ARGS__, { 0 } }, true }
// clang-format on

/* Whether two records agree in every field of the schema. */
bool record_equal(const struct schema *schema, const void *a, const void *b);

/* A deep copy of RECORD. It takes far less memory than the JSON that RECORD was read from. */
void *record_copy(struct arena *arena, const struct schema *schema, const void *record);

/* Makes a shallow copy a deep one: replaces the pointers in RECORD with pointers to new copies. */
void record_detach(struct arena *arena, const struct schema *schema, void *record);

/* These return JSON that the arena owns. */
json_t *json_keep(struct arena *arena, json_t *json);
json_t *record_to_json(struct arena *arena, const struct schema *schema, const void *record);
json_t *list_to_json(struct arena *arena, const struct schema *schema, const void *list);
json_t *texts_to_json(struct arena *arena, struct texts texts);

int json_read(struct arena *arena, struct bytes text, json_t **json, struct error *err);
const char *json_write(struct arena *arena, const json_t *json, size_t jansson_flags);

/* The record's strings point into JSON. An error names the key that is at fault. */
int record_from_json(struct arena *arena, const struct schema *schema, const json_t *json,
                     void *record, struct error *err);
int list_from_json(struct arena *arena, const struct schema *schema, const json_t *json, void *list,
                   struct error *err);
int field_from_json(struct arena *arena, const struct field *field, const json_t *json,
                    void *record, struct error *err);

/* From and to JSON text. */
int record_read(struct arena *arena, const struct schema *schema, struct bytes text, void *record,
                struct error *err);
const char *record_write(struct arena *arena, const struct schema *schema, const void *record);
const char *list_write(struct arena *arena, const struct schema *schema, const void *list);
const char *texts_write(struct arena *arena, struct texts texts);

/* The enum value that NAME stands for. The error lists the valid names. */
int enum_from_name(const char *const *names, const char *name, int *value, struct error *err);

/* Fails unless each of CHOSEN is among NAMES, and there are at most LIMIT_NAMES of them. */
int enum_check_names(const char *const *names, struct texts chosen, struct error *err);

#endif
