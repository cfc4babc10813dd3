#include "store/archive_files.h"

#include <archive.h>
#include <archive_entry.h>

#include "berth/base/credentials.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "store/blobs.h"

struct reader {
    struct archive *archive;
    struct arena chunk; /* holds one chunk at a time */
    struct tx tx;
    const char *key;
    int64_t offset;
    int64_t room; /* bytes still allowed, since an archive may unpack to any size */
    struct error *err;
    bool read_failed;
    char part[64 * KIB]; /* of the file that is being read */
};

static void release_reader(void *object)
{
    struct reader *reader = object;

    archive_read_free(reader->archive);
    arena_free(&reader->chunk);
}

static la_ssize_t read_chunk(struct archive *archive, void *context, const void **data)
{
    struct reader *reader = context;
    struct bytes chunk = { 0 };

    arena_free(&reader->chunk);
    if (store_blob_read(&reader->tx, reader->key, reader->offset, &chunk, reader->err) < 0) {
        reader->read_failed = true;
        return -1;
    }
    reader->offset += (int64_t)chunk.size;
    *data = chunk.data;
    return (la_ssize_t)chunk.size;
}

static int unreadable(const struct reader *reader)
{
    if (reader->read_failed)
        return -1;
    return fail(reader->err, ERROR_REFUSED, "the archive of these files is damaged: %s",
                text_or(archive_error_string(reader->archive), "it passes a limit"));
}

static struct reader *open_reader(struct tx *tx, const char *key, struct error *err)
{
    struct reader *reader = arena_alloc(tx->arena, sizeof *reader);

    *reader = (struct reader){
        .archive = archive_read_new(),
        .tx = tx_in_arena(tx, &reader->chunk),
        .key = key,
        .room = LIMIT_SNAPSHOT,
        .err = err,
    };
    arena_defer(tx->arena, release_reader, reader);
    archive_read_support_format_tar(reader->archive);
    archive_read_support_filter_zstd(reader->archive);
    if (archive_read_open(reader->archive, reader, NULL, read_chunk, NULL) == ARCHIVE_OK)
        return reader;
    unreadable(reader);
    return NULL;
}

static int read_part(void *context, struct bytes *part, struct error *err)
{
    struct reader *reader = context;
    la_ssize_t size = archive_read_data(reader->archive, reader->part, sizeof reader->part);

    if (size < 0)
        return unreadable(reader);
    *part = (struct bytes){ reader->part, size };
    return size > 0;
}

/* Goes to the next regular file, and returns 1; or 0 at the end. */
static int next_file(struct reader *reader, struct stored_file *file)
{
    struct archive_entry *entry;

    for (;;) {
        int status = archive_read_next_header(reader->archive, &entry);

        if (status == ARCHIVE_EOF)
            return 0;
        if (status < ARCHIVE_WARN || archive_entry_size(entry) > reader->room
            || archive_file_count(reader->archive) > LIMIT_SNAPSHOT_FILES)
            return unreadable(reader);
        reader->room -= archive_entry_size(entry);
        if (archive_entry_filetype(entry) != AE_IFREG)
            continue;
        *file = (struct stored_file){
            .path = text_or(archive_entry_pathname(entry), ""),
            .size = archive_entry_size(entry),
            .mode = archive_entry_perm(entry),
            .time_s = archive_entry_mtime(entry),
            .read = read_part,
            .reader = reader,
        };
        return 1;
    }
}

int store_archive_walk(struct tx *tx, const char *key, file_visitor *visit, void *context,
                       struct error *err)
{
    struct reader *reader = open_reader(tx, key, err);
    struct stored_file file;
    int more = reader ? 1 : -1;

    while (more > 0 && (more = next_file(reader, &file)) > 0)
        more = visit(context, &file, err);
    return more;
}

/* Returns 1 if there may be more files. Sets PATH if the file that it read is a credential. */
static int check_next_file(struct reader *reader, struct arena *scratch, const char **path)
{
    struct stored_file file;
    int more = next_file(reader, &file);

    if (more <= 0)
        return more;
    int64_t size = file.size <= LIMIT_CREDENTIAL_SCAN ? file.size : 0;
    char *contents = arena_alloc(scratch, size + 1);

    if (archive_read_data(reader->archive, contents, size) != size)
        return unreadable(reader);
    const char *name = utf8_cut(scratch, utf8_printable(scratch, file.path), LIMIT_LINE);

    *path = is_credential_file(name, (struct bytes){ contents, size }) ? name : NULL;
    return 1;
}

int store_archive_find_credential(struct tx *tx, const char *key, const char **path,
                                  struct error *err)
{
    int known = db_exec(tx, QUERY("SELECT FROM shareable_archives WHERE key = $1", TEXT(key)), err);
    struct reader *reader = known == 0 ? open_reader(tx, key, err) : NULL;
    int more = 1;

    *path = NULL;
    if (!reader)
        return known > 0 ? 0 : -1;
    while (more > 0 && !*path) {
        struct arena scratch = { 0 };

        more = check_next_file(reader, &scratch, path);
        *path = text_copy(tx->arena, *path);
        arena_free(&scratch);
    }
    if (more != 0)
        return MIN(more, 0);
    return db_exec(tx,
                   QUERY("INSERT INTO shareable_archives SELECT key FROM blobs WHERE key = $1"
                         " ON CONFLICT DO NOTHING",
                         TEXT(key)),
                   err);
}
