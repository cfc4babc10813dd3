#include "store/tree_files.h"

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "berth/files/tree.h"
#include "berth/os/file.h"
#include "store/blobs.h"
#include "store/packer.h"

struct walk {
    struct scope_reader pieces;
    const struct shown_tree *tree;
    file_visitor *visit;
    void *context;
    bool has_ended;

    const struct file_entry *file; /* that is being visited */
    int64_t index;                 /* of its next piece */

    /* The last piece is kept, since neighbouring small files are in the same piece. */
    struct arena piece_arena;
    const char *piece_digest;
    struct bytes piece;
};

static int load_piece(struct walk *walk, const char *digest, struct error *err)
{
    if (text_equal(digest, walk->piece_digest))
        return 0;
    arena_free(&walk->piece_arena);
    walk->piece_digest = text_copy(&walk->piece_arena, digest);
    return store_piece_read(&walk->pieces, &walk->piece_arena, digest, &walk->piece, err);
}

static int read_part(void *reader, struct bytes *data, struct error *err)
{
    struct walk *walk = reader;
    struct arena scratch = { 0 };
    struct file_part part;

    if (walk->index == file_piece_count(walk->file))
        return 0;
    int loaded = load_piece(walk, file_piece(&scratch, walk->file, walk->index), err);

    arena_free(&scratch);
    if (loaded < 0 || file_part_cut(walk->file, walk->index++, walk->piece, &part, err) < 0)
        return -1;
    *data = part.data;
    return 1;
}

static int visit_entries(void *context, struct manifest some, struct error *err)
{
    struct walk *walk = context;

    FOR_EACH (entry, some) {
        if (entry->kind != FILE_PLAIN || walk->has_ended)
            continue;

        struct arena scratch = { 0 };
        struct stored_file file = {
            .path = path_from_start(&scratch, walk->tree->start, entry->path),
            .size = entry->size,
            .mode = entry->mode,
            .time_s = entry->time_ns / SECOND_NS,
            .read = read_part,
            .reader = walk,
        };

        walk->file = entry;
        walk->index = 0;
        int more = walk->visit(walk->context, &file, err);

        arena_free(&scratch);
        if (more < 0)
            return -1;
        walk->has_ended = more == 0;
    }
    return 0;
}

int store_tree_walk(struct tx *tx, const struct shown_tree *tree, file_visitor *visit,
                    void *context, struct error *err)
{
    struct walk walk = { { tx, tree->scope }, tree, visit, context };
    struct tree_source source = { store_piece_read, &walk.pieces };
    int result = tree_walk(tx->arena, tree->digest, &source, visit_entries, &walk, err);

    arena_free(&walk.piece_arena);
    if (result >= 0 && source.missing.count > 0)
        return fail(err, ERROR_REFUSED, "the server's copy of these files is damaged");
    return result;
}

static int pack_file(void *packer, const struct stored_file *file, struct error *err)
{
    return packer_add(packer, file->path, file, err) < 0 ? -1 : 1;
}

/* Reads the packed archive in FD: into the blob KEY, or if KEY is NULL into DIGEST. */
static int read_packed(struct tx *tx, int fd, struct digest *digest, const char *key,
                       struct error *err)
{
    struct bytes chunk = { NULL, 1 };
    int result = 0;

    for (int64_t offset = 0; result >= 0 && chunk.size > 0; offset += (int64_t)chunk.size) {
        struct arena scratch = { 0 };
        struct tx inner = tx_in_arena(tx, &scratch);

        result = file_read_at(&scratch, fd, offset, LIMIT_CHUNK, &chunk, err);
        if (result >= 0 && key)
            result = store_blob_append(&inner, key, 0, offset, chunk, &(struct blob){ 0 }, err);
        else if (result >= 0)
            digest_add(digest, chunk);
        arena_free(&scratch);
    }
    return result;
}

int store_tree_pack(struct tx *tx, const struct shown_tree *tree, const char **archive,
                    struct error *err)
{
    struct arena *arena = tx->arena;
    struct digest *digest = digest_begin(arena);
    int fd = file_open_temporary(arena, err);
    struct packer *packer = fd < 0 ? NULL : packer_open(arena, PACK_TAR_ZSTD, fd, err);

    if (!packer || store_tree_walk(tx, tree, pack_file, packer, err) < 0
        || packer_finish(packer, err) < 0 || read_packed(tx, fd, digest, NULL, err) < 0)
        return -1;
    *archive = digest_end(arena, digest);

    const char *key = blob_of_archive(arena, *archive);

    return read_packed(tx, fd, NULL, key, err) < 0
               ? -1
               : MIN(store_blob_seal(tx, key, *archive, err), 0);
}
