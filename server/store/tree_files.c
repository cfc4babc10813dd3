/* The files inside a tree, for browsers and other programs that cannot put pieces together. */
#include "store/trees.h"

#include <archive.h>
#include <archive_entry.h>

#include "berth/base/crypto.h"
#include "berth/base/units.h"
#include "berth/base/utf8.h"
#include "berth/files/build.h"
#include "berth/os/file.h"
#include "store/blobs.h"

struct reader {
    struct scope_reader pieces;
    const struct shown_tree *tree;
    int64_t number; /* of the next file */

    struct file_views *views;
    int64_t wanted;
    struct buf contents;
    struct archive *archive;
};

static int walk(struct reader *reader, tree_visitor *visit, struct error *err)
{
    struct tree_source reading = { store_piece_read, &reader->pieces };

    if (tree_walk(reader->pieces.tx->arena, reader->tree->digest, &reading, visit, reader, err) < 0)
        return -1;
    return reading.missing.count > 0
               ? fail(err, ERROR_REFUSED, "the server's copy of these files is damaged")
               : 0;
}

static int cannot_pack(struct archive *archive, struct error *err)
{
    return fail(err, ERROR_INTERNAL, "cannot pack the files: %s",
                text_or(archive_error_string(archive), "unknown error"));
}

/* Copies the file's bytes to the reader's archive if it has one, and else to its contents. */
static int copy_file(struct reader *reader, const struct file_entry *file, struct error *err)
{
    for (int64_t index = 0; index < file_piece_count(file); index++) {
        struct arena scratch = { 0 };
        struct file_part part;
        struct bytes piece;
        bool failed = store_piece_read(&reader->pieces, &scratch, file_piece(&scratch, file, index),
                                       &piece, err)
                          < 0
                      || file_part_cut(file, index, piece, &part, err) < 0;

        if (!failed && !reader->archive)
            buf_add(&reader->contents, part.data.data, part.data.size);
        else if (!failed && archive_write_data(reader->archive, part.data.data, part.data.size) < 0)
            failed = cannot_pack(reader->archive, err);
        arena_free(&scratch);
        if (failed)
            return -1;
    }
    return 0;
}

static int list_files(void *context, struct manifest some, struct error *err)
{
    struct reader *reader = context;
    struct arena *arena = reader->pieces.tx->arena;

    FOR_EACH (file, some)
        if (file->kind == FILE_PLAIN && reader->number < LIMIT_PAGE)
            LIST_ADD(
                arena, *reader->views,
                { reader->number++,
                  text_copy(arena, utf8_cut(arena,
                                            utf8_printable(
                                                arena, path_from_start(arena, reader->tree->start,
                                                                       file->path)),
                                            LIMIT_LINE)),
                  file->size });
    return 0;
}

int store_tree_list(struct tx *tx, const struct shown_tree *tree, struct file_views *files,
                    struct error *err)
{
    return walk(&(struct reader){ { tx, tree->scope }, tree, .views = files }, list_files, err);
}

static int read_wanted(void *context, struct manifest some, struct error *err)
{
    struct reader *reader = context;

    FOR_EACH (file, some) {
        if (file->kind != FILE_PLAIN || reader->number++ != reader->wanted)
            continue;
        if (file->size > LIMIT_SMALL_FILE)
            return fail(err, ERROR_TOO_LARGE, "%.200s is larger than %s; `berth get` downloads it",
                        file->path, format_bytes(reader->contents.arena, LIMIT_SMALL_FILE));
        return copy_file(reader, file, err);
    }
    return 0;
}

int store_tree_file(struct tx *tx, const struct shown_tree *tree, int64_t number,
                    struct bytes *data, struct error *err)
{
    struct reader reader = {
        { tx, tree->scope }, tree, .wanted = number, .contents = { tx->arena }
    };

    if (number < LIMIT_PAGE && walk(&reader, read_wanted, err) < 0)
        return -1;
    *data = buf_bytes(&reader.contents);
    return reader.number > number
               ? 0
               : fail(err, ERROR_NOT_FOUND, "this fetch has no file of that number");
}

static int pack_files(void *context, struct manifest some, struct error *err)
{
    struct reader *reader = context;

    FOR_EACH (file, some) {
        if (file->kind != FILE_PLAIN)
            continue;

        struct arena scratch = { 0 };
        struct archive_entry *entry = archive_entry_new();

        archive_entry_copy_pathname(entry,
                                    path_from_start(&scratch, reader->tree->start, file->path));
        archive_entry_set_mode(entry, AE_IFREG | file->mode);
        archive_entry_set_size(entry, file->size);
        archive_entry_set_mtime(entry, file->time_ns / 1000000000, 0);

        int status = archive_write_header(reader->archive, entry);

        archive_entry_free(entry);
        arena_free(&scratch);
        if (status != ARCHIVE_OK)
            return cannot_pack(reader->archive, err);
        if (copy_file(reader, file, err) < 0)
            return -1;
    }
    return 0;
}

static void release_archive(void *archive)
{
    archive_write_free(archive);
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
    struct reader reader = { { tx, tree->scope }, tree };
    struct digest *digest = digest_begin(arena);
    int fd = file_open_temporary(arena, err);

    if (fd < 0)
        return -1;
    reader.archive = archive_write_new();
    arena_defer(arena, release_archive, reader.archive);
    if (archive_write_set_format_gnutar(reader.archive) != ARCHIVE_OK
        || archive_write_add_filter_zstd(reader.archive) != ARCHIVE_OK
        || archive_write_set_bytes_in_last_block(reader.archive, 1) != ARCHIVE_OK
        || archive_write_open_fd(reader.archive, fd) != ARCHIVE_OK)
        return cannot_pack(reader.archive, err);
    if (walk(&reader, pack_files, err) < 0)
        return -1;
    if (archive_write_close(reader.archive) != ARCHIVE_OK)
        return cannot_pack(reader.archive, err);
    if (read_packed(tx, fd, digest, NULL, err) < 0)
        return -1;
    *archive = digest_end(arena, digest);

    const char *key = blob_of_archive(arena, *archive);

    return read_packed(tx, fd, NULL, key, err) < 0
               ? -1
               : MIN(store_blob_seal(tx, key, *archive, err), 0);
}
