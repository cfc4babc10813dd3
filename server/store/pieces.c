#include "store/pieces.h"

#include <inttypes.h>

#include "store/object_batch.h"
#include "store/objects.h"
#include "store/vault.h"

#define MOST_UNPACKED (8 * PIECE_SIZE) /* bytes, in one request */

struct piece_row {
    int64_t id, size;
    const char *object;
    bool damaged;
};

#define RECORD struct piece_row
static const struct schema row_schema =
    SCHEMA(FIELD(id), FIELD(size), FIELD(object), FIELD(damaged));
#undef RECORD

int64_t scope_key(struct scope scope)
{
    return scope.user_id ? scope.user_id : -scope.fetch_id;
}

static int find_row(struct tx *tx, struct scope scope, const char *digest, struct piece_row *row,
                    struct error *err)
{
    return db_row(
        tx,
        QUERY("SELECT id, size, object, damaged FROM pieces WHERE scope = $1 AND digest = $2",
              INT(scope_key(scope)), TEXT(digest)),
        &row_schema, row, err);
}

/* A piece that the scope lacks, or whose stored copy is damaged. */
struct new_piece {
    const struct piece *piece;
    int64_t size;
    int64_t damaged_id; /* or 0 */
};

struct new_pieces {
    LIST_OF(struct new_piece);
};

static int check_piece(struct new_piece *new, struct error *err)
{
    struct arena scratch = { 0 };
    struct bytes data = { 0 };
    int result = piece_unpack(&scratch, new->piece, &data, err);

    new->size = (int64_t)data.size;
    arena_free(&scratch);
    return result;
}

/* Chooses the PIECES that have to be stored, and checks those against their digests. */
static int find_new(struct tx *tx, struct scope scope, struct pieces pieces, struct new_pieces *new,
                    struct error *err)
{
    struct texts seen = { 0 };
    int64_t unpacked = 0;

    *new = (struct new_pieces){ 0 };
    FOR_EACH (piece, pieces) {
        struct piece_row old;
        int found = find_row(tx, scope, piece->digest, &old, err);

        if (found < 0)
            return -1;
        if ((found && !old.damaged) || texts_have(seen, piece->digest))
            continue;
        LIST_ADD(tx->arena, seen, piece->digest);
        LIST_ADD(tx->arena, *new, { piece, .damaged_id = old.id });
        if (check_piece(LIST_LAST(*new), err) < 0)
            return -1;
        if ((unpacked += LIST_LAST(*new)->size) > MOST_UNPACKED)
            return fail(err, ERROR_TOO_LARGE,
                        "the pieces of one request can have at most %" PRId64 "M",
                        MOST_UNPACKED / MIB);
    }
    return 0;
}

/* Adds to STORED what the scope grows by. A damaged piece is replaced under its old id, because
 * trees list their pieces by id. */
static int add_row(struct tx *tx, struct scope scope, const struct new_piece *new,
                   const char *object, int64_t *stored, struct error *err)
{
    int64_t packed_size = (int64_t) new->piece->packed.size, replaced = 0;
    struct query insert =
        QUERY("INSERT INTO pieces (id, user_id, fetch_id, digest, object, size, stored, check_at)"
              " VALUES (coalesce($1, nextval('pieces_id_seq')), $2, $3, $4, $5, $6, $7,"
              "  now() + interval '1 day')",
              ID(new->damaged_id), ID(scope.user_id), ID(scope.fetch_id), TEXT(new->piece->digest),
              TEXT(object), INT(new->size), INT(packed_size));

    if (new->damaged_id
        && db_int(tx,
                  QUERY("DELETE FROM pieces WHERE id = $1 RETURNING stored", INT(new->damaged_id)),
                  &replaced, err)
               < 0)
        return -1;
    *stored += packed_size - replaced;
    return db_queue(tx, insert, err);
}

/* Uploads into one scope run one at a time, since two uploads often bring the same piece. */
int store_pieces_add(struct tx *tx, struct scope scope, struct pieces pieces, struct error *err)
{
    struct query lock =
        QUERY("SELECT pg_advisory_xact_lock(1, hashint8($1))", INT(scope_key(scope)));
    struct new_objects objects = { 0 };
    struct new_pieces new;
    int64_t stored = 0;

    if ((pieces.count > 0 && db_queue(tx, lock, err) < 0)
        || find_new(tx, scope, pieces, &new, err) < 0)
        return -1;
    FOR_EACH (each, new)
        LIST_ADD(tx->arena, objects,
                 { scope.user_id
                       ? each->piece->packed
                       : vault_seal(tx, VAULT_PIECE, scope.fetch_id, each->piece->packed) });
    if (objects.count > 0 && store_objects_add(tx, objects, scope.user_id, err) < 0)
        return -1;
    for (size_t i = 0; i < objects.count; i++)
        if (add_row(tx, scope, &new.items[i], objects.items[i].key, &stored, err) < 0)
            return -1;
    if (!scope.user_id || stored == 0)
        return 0;
    return db_queue(tx,
                    QUERY("INSERT INTO stored VALUES ($1, $2) ON CONFLICT (user_id)"
                          " DO UPDATE SET bytes = stored.bytes + excluded.bytes",
                          INT(scope.user_id), INT(stored)),
                    err);
}

/* Marks the piece and its trees as damaged. The object is not dropped, since it may only seem to be
 * lost, while the object store is not mounted. */
static int mark_damaged(struct tx *tx, const struct piece_row *row, struct error *err)
{
    struct query mark =
        QUERY("WITH t AS (UPDATE trees SET damaged = true WHERE pieces @> ARRAY[$1::bigint])"
              " UPDATE pieces SET damaged = true WHERE id = $1",
              INT(row->id));

    return db_exec(tx, mark, err) < 0 ? -1 : 0;
}

/* Reads a piece's packed bytes, and unpacks them into DATA unless that is NULL. Returns 0 if the
 * piece is damaged. */
static int read_row(struct tx *tx, struct scope scope, const struct piece_row *row,
                    struct piece *piece, struct bytes *data, struct error *err)
{
    if (store_object_read(tx, row->object, &piece->packed, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? mark_damaged(tx, row, err) : -1;
    if (scope.fetch_id)
        piece->packed = vault_unseal(tx, VAULT_PIECE, scope.fetch_id, piece->packed);
    return piece->packed.size == 0 || (data && piece_unpack(tx->arena, piece, data, err) < 0)
               ? mark_damaged(tx, row, err)
               : 1;
}

int store_piece_read(void *context, struct arena *arena, const char *digest, struct bytes *data,
                     struct error *err)
{
    const struct scope_reader *reader = context;
    struct tx tx = tx_in_arena(reader->tx, arena);
    struct piece_row row;
    int found = find_row(&tx, reader->scope, digest, &row, err);

    if (found > 0)
        found = read_row(&tx, reader->scope, &row, &(struct piece){ digest }, data, err);
    return found == 0 ? fail(err, ERROR_NOT_FOUND, "the server lacks a piece of these files")
                      : MIN(found, 0);
}

int store_pieces_read(struct tx *tx, const struct piece_grant *grant, struct texts digests,
                      struct buf *body, struct error *err)
{
    struct query query = QUERY(
        "WITH tree AS MATERIALIZED (SELECT pieces || '{}'::bigint[] AS ids FROM trees"
        "  WHERE id = $2)"
        " SELECT id, size, object, damaged FROM unnest(string_to_array($3, ',')) WITH ORDINALITY"
        "  AS asked (digest, position) LEFT JOIN pieces p ON scope = $1 AND p.digest = asked.digest"
        "  AND ($2 IS NULL OR id = ANY ((SELECT ids FROM tree)::bigint[])) ORDER BY position",
        INT(scope_key(grant->scope)), ID(grant->tree_id),
        TEXT(texts_join(tx->arena, digests, ",")));
    struct {
        LIST_OF(struct piece_row);
    } rows;
    int64_t unpacked = 0;
    int count = 0;

    if (db_rows(tx, query, &row_schema, &rows, err) < 0)
        return -1;
    for (bool has_room = true; has_room && (size_t)count < rows.count && rows.items[count].id;
         count++) {
        struct arena scratch = { 0 };
        struct tx inner = tx_in_arena(tx, &scratch);
        struct piece piece = { digests.items[count] };
        int found = read_row(&inner, grant->scope, &rows.items[count], &piece,
                             grant->checks ? &(struct bytes){ 0 } : NULL, err);

        unpacked += rows.items[count].size;
        has_room = found > 0 && pieces_add(body, &piece) && unpacked < 2 * PIECE_SIZE;
        arena_free(&scratch);
        if (found <= 0)
            return found < 0 ? -1 : count;
    }
    return count;
}

/* The due pieces are locked first, so that the next statement sees any tree that another
 * transaction was making of them. That statement also takes the deleted bytes off their owners'
 * quotas. */
int store_pieces_sweep(struct tx *tx, struct error *err)
{
    struct texts due;

    if (db_texts(
            tx,
            QUERY(
                "SELECT id FROM pieces WHERE check_at <= now() LIMIT 10000 FOR UPDATE SKIP LOCKED"),
            &due, err)
        < 0)
        return -1;

    struct query sweep = QUERY(
        "WITH due AS MATERIALIZED (SELECT d.id, EXISTS (SELECT FROM trees"
        "  WHERE pieces @> ARRAY[d.id]) AS used"
        "  FROM unnest(string_to_array($1, ',')::bigint[]) AS d (id)),"
        " kept AS (UPDATE pieces SET check_at = NULL WHERE id IN (SELECT id FROM due WHERE used)),"
        " gone AS (DELETE FROM pieces WHERE id IN (SELECT id FROM due WHERE NOT used)"
        "  RETURNING user_id, stored AS size)"
        " UPDATE stored s SET bytes = bytes - freed FROM (SELECT user_id, sum(size) AS freed"
        "  FROM gone GROUP BY user_id) f WHERE f.user_id = s.user_id",
        TEXT(texts_join(tx->arena, due, ",")));

    return due.count > 0 && db_exec(tx, sweep, err) < 0 ? -1 : (int)due.count;
}

int store_loose_pieces_drop(struct tx *tx, int64_t user_id, struct error *err)
{
    struct query hasten = QUERY(
        "UPDATE pieces SET check_at = now() WHERE user_id = $1 AND check_at > now()", INT(user_id));
    int swept = db_exec(tx, hasten, err);

    while (swept > 0)
        swept = store_pieces_sweep(tx, err);
    return swept;
}
