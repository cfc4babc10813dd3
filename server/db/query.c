/* Sends statements through libpq's pipeline, and reads their rows into structs. */
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "db/connection.h"

#define MOST_PARAMETERS 24
#define KEEP_ALIVE_AFTER_MS 2000

static void release_result(void *result)
{
    PQclear(result);
}

static int check(struct tx *tx, PGresult *result, struct error *err)
{
    const char *state = text_or(PQresultErrorField(result, PG_DIAG_SQLSTATE), "");
    const char *message = PQerrorMessage(tx->connection->pg);

    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return 0;

    /* Worth a retry, by SQLSTATE: a deadlock (40), a full disk (53), a shutdown (57), a failing
     * disk (58), a read-only standby (25006), a transaction left idle (25P03). */
    bool is_transient = PQstatus(tx->connection->pg) != CONNECTION_OK || text_after(state, "40")
                        || text_after(state, "53") || text_after(state, "57")
                        || text_after(state, "58") || text_equal(state, "25006")
                        || text_equal(state, "25P03");

    return fail(err, is_transient ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
                "the server's database failed: %s", text_until(tx->arena, message, "\n"));
}

int connection_flush(struct tx *tx, PGresult **last, struct error *err)
{
    struct connection *connection = tx->connection;
    int status = 0;

    if (connection->unanswered == 0)
        return 0;
    PQpipelineSync(connection->pg);
    for (; connection->unanswered > 0; connection->unanswered--) {
        PGresult *result = PQgetResult(connection->pg);

        arena_defer(tx->arena, release_result, result);
        status = status < 0 ? status : check(tx, result, err);
        PQclear(PQgetResult(connection->pg)); /* the NULL that ends each statement's results */
        if (last)
            *last = result;
    }
    PQclear(PQgetResult(connection->pg)); /* the answer to the sync */
    PQexitPipelineMode(connection->pg);
    connection->answered_at = clock_steady();
    return status;
}

int db_keep_alive(struct tx *tx, struct error *err)
{
    if (clock_steady() - tx->connection->answered_at < KEEP_ALIVE_AFTER_MS)
        return 0;
    return db_exec(tx, QUERY("SELECT"), err);
}

/* For a result that did not come through the pipeline. */
static int check_and_keep(struct tx *tx, PGresult *result, struct error *err)
{
    arena_defer(tx->arena, release_result, result);
    return check(tx, result, err);
}

int db_script(struct tx *tx, const char *sql, struct error *err)
{
    return connection_flush(tx, NULL, err) < 0
               ? -1
               : check_and_keep(tx, PQexec(tx->connection->pg, sql), err);
}

static int prepare(struct tx *tx, const char *sql, const char **name, struct error *err)
{
    struct connection *connection = tx->connection;
    size_t number = 0;

    while (number < connection->prepared.count && connection->prepared.items[number] != sql)
        number++;
    *name = text_format(tx->arena, "q%zu", number);
    if (number < connection->prepared.count)
        return 0;
    if (connection_flush(tx, NULL, err) < 0
        || check_and_keep(tx, PQprepare(connection->pg, *name, sql, 0, NULL), err) < 0)
        return -1;
    LIST_ADD(&connection->arena, connection->prepared, sql);
    return 0;
}

static const char *value_of(struct arena *arena, const struct parameter *parameter)
{
    switch (parameter->type) {
    case PARAMETER_INT:
        return parameter->number == NONE ? NULL : format_integer(arena, parameter->number);
    case PARAMETER_TIME:
        return parameter->number ? clock_format_exact(arena, parameter->number) : NULL;
    case PARAMETER_BYTES:
        return parameter->bytes.data;
    default: /* PostgreSQL would refuse invalid UTF-8 */
        return utf8_repair(arena, parameter->text);
    }
}

enum format {
    AS_TEXT,
    AS_BINARY
};

static int send_query(struct tx *tx, struct query query, enum format format, struct error *err)
{
    PGconn *pg = tx->connection->pg;
    const char *name, *values[MOST_PARAMETERS];
    int sizes[MOST_PARAMETERS], binary[MOST_PARAMETERS], count = 0;

    for (; count < MOST_PARAMETERS && query.parameters[count].type != PARAMETER_END; count++) {
        values[count] = value_of(tx->arena, &query.parameters[count]);
        sizes[count] = (int)query.parameters[count].bytes.size;
        binary[count] = query.parameters[count].type == PARAMETER_BYTES;
    }
    if (prepare(tx, query.sql, &name, err) < 0)
        return -1;
    if (!PQenterPipelineMode(pg)
        || !PQsendQueryPrepared(pg, name, count, values, sizes, binary, format))
        return check(tx, NULL, err);
    tx->connection->unanswered++;
    return 0;
}

static int run(struct tx *tx, struct query query, enum format format, PGresult **result,
               struct error *err)
{
    *result = NULL;
    return send_query(tx, query, format, err) < 0 ? -1 : connection_flush(tx, result, err);
}

const char *db_array(struct arena *arena, struct texts items)
{
    return text_format(arena, "{%s}", texts_join(arena, items, ","));
}

int db_queue(struct tx *tx, struct query query, struct error *err)
{
    return send_query(tx, query, AS_TEXT, err);
}

int db_exec(struct tx *tx, struct query query, struct error *err)
{
    PGresult *result;

    return run(tx, query, AS_TEXT, &result, err) < 0 ? -1
                                                     : (int)strtol(PQcmdTuples(result), NULL, 10);
}

static struct bytes read_bytea(struct arena *arena, const char *text)
{
    size_t size = 0;
    unsigned char *data = PQunescapeBytea((const unsigned char *)text, &size);

    if (!data)
        abort(); /* out of memory */
    struct bytes copy = { arena_copy(arena, data, size), size };

    PQfreemem(data);
    return copy;
}

/* TEXT is NULL for SQL's NULL. Numbers, booleans and bytes are read directly; every other type is
 * read through its JSON form. */
static int read_field(struct arena *arena, const struct field *field, const char *text,
                      void *record, struct error *err)
{
    void *member = (char *)record + field->offset;
    json_t *json = NULL;

    switch (text ? field->type : FIELD_TEXT) {
    case FIELD_BOOL:
        *(bool *)member = *text == 't';
        return 0;
    case FIELD_INT:
    case FIELD_MAYBE:
    case FIELD_AMOUNT:
        *(int64_t *)member = strtoll(text, NULL, 10);
        return 0;
    case FIELD_BYTES:
        *(struct bytes *)member = read_bytea(arena, text);
        return 0;
    case FIELD_TEXT:
    case FIELD_TIME:
    case FIELD_ENUM:
        json = text ? json_keep(arena, json_string(text)) : NULL;
        break;
    default:
        if (json_read(arena, bytes_of(text), &json, err) < 0)
            return -1;
    }
    return field_from_json(arena, field, json, record, err);
}

/* Finds the column of each of the schema's fields. This runs even if there are no rows, so that any
 * test that runs a query notices a missing column. */
static int find_columns(struct arena *arena, const PGresult *result, const struct schema *schema,
                        int **columns, struct error *err)
{
    size_t count = 0;

    while (schema->fields[count].name)
        count++;
    *columns = arena_alloc(arena, count * sizeof **columns);
    for (size_t i = 0; i < count; i++) {
        int *column = &(*columns)[i];

        while (*column < PQnfields(result)
               && !text_equal(PQfname(result, *column), schema->fields[i].name))
            ++*column;
        if (*column == PQnfields(result))
            return fail(err, ERROR_INTERNAL, "a query of the server lacks the column %s",
                        schema->fields[i].name);
    }
    return 0;
}

static int read_row(struct arena *arena, const PGresult *result, int row, const int *columns,
                    const struct schema *schema, void *record, struct error *err)
{
    for (size_t i = 0; schema->fields[i].name; i++) {
        const char *text =
            PQgetisnull(result, row, columns[i]) ? NULL : PQgetvalue(result, row, columns[i]);

        if (read_field(arena, &schema->fields[i], text, record, err) < 0)
            return fail(err, ERROR_INTERNAL, "the server cannot read its database: %s", err->text);
    }
    return 0;
}

int db_rows(struct tx *tx, struct query query, const struct schema *schema, void *list,
            struct error *err)
{
    PGresult *result;
    int *columns;

    memset(list, 0, sizeof(struct any_list));
    if (run(tx, query, AS_TEXT, &result, err) < 0
        || find_columns(tx->arena, result, schema, &columns, err) < 0)
        return -1;
    for (int row = 0; row < PQntuples(result); row++) {
        void *record = list_append(tx->arena, list, NULL, schema->size);

        if (read_row(tx->arena, result, row, columns, schema, record, err) < 0)
            return -1;
    }
    return 0;
}

int db_row(struct tx *tx, struct query query, const struct schema *schema, void *record,
           struct error *err)
{
    PGresult *result;
    int *columns;

    memset(record, 0, schema->size);
    if (run(tx, query, AS_TEXT, &result, err) < 0
        || find_columns(tx->arena, result, schema, &columns, err) < 0
        || (PQntuples(result) > 0
            && read_row(tx->arena, result, 0, columns, schema, record, err) < 0))
        return -1;
    return PQntuples(result) > 0;
}

int db_texts(struct tx *tx, struct query query, struct texts *values, struct error *err)
{
    PGresult *result;

    *values = (struct texts){ 0 };
    if (run(tx, query, AS_TEXT, &result, err) < 0)
        return -1;
    for (int row = 0; row < PQntuples(result); row++)
        LIST_ADD(tx->arena, *values, PQgetvalue(result, row, 0));
    return 0;
}

int db_text(struct tx *tx, struct query query, const char **value, struct error *err)
{
    struct texts values;

    if (db_texts(tx, query, &values, err) < 0)
        return -1;
    *value = values.count > 0 ? values.items[0] : NULL;
    return values.count > 0;
}

int db_int(struct tx *tx, struct query query, int64_t *value, struct error *err)
{
    const char *text = NULL;
    int found = db_text(tx, query, &text, err);

    *value = strtoll(text_or(text, "0"), NULL, 10);
    return found;
}

int db_bytes(struct tx *tx, struct query query, struct bytes *value, struct error *err)
{
    PGresult *result;

    *value = bytes_of("");
    if (run(tx, query, AS_BINARY, &result, err) < 0)
        return -1;
    if (PQntuples(result) > 0)
        *value = (struct bytes){ PQgetvalue(result, 0, 0), PQgetlength(result, 0, 0) };
    return PQntuples(result) > 0;
}
