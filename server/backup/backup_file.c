#include "backup/backup_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define FORMAT 1
#define MANIFEST "berth-backup.json"
#define KEYS "keys/"
#define DATABASE "database/"
#define OBJECTS "objects/"
#define CHECKSUM "sha256"
#define PART_SIZE (4 * MIB)
#define LARGEST_ENTRY OBJECT_MOST_BYTES
#define MOST_KEYS 100

struct manifest {
    int64_t format;
    const char *version;
    int64_t made_ms;
    struct texts migrations;
};

#define RECORD struct manifest
static const struct schema manifest_schema =
    SCHEMA(FIELD(format), FIELD(version), FIELD(made_ms), FIELD(migrations));
#undef RECORD

bool backup_file_takes_key(const char *name)
{
    return text_made_of(name, LETTERS DIGITS "._-") && *name != '.'
           && texts_have(TEXTS(".key", ".crt", ".pem"), strrchr(name, '.'));
}

static void add_to_checksum(struct digest *checksum, const char *name, struct bytes contents)
{
    digest_add(checksum, (struct bytes){ name, strlen(name) + 1 });
    digest_add(checksum, contents);
}

/* Writing. */

struct backup_file_writer {
    struct arena *arena;
    struct archive *archive;
    struct digest *checksum;
    int64_t made_ms;
};

static void release_writer(void *archive)
{
    archive_write_free(archive);
}

static int cannot_write(struct archive *archive, struct error *err)
{
    return fail(err, ERROR_INTERNAL, "%s",
                archive_errno(archive) > 0
                    ? strerror(archive_errno(archive))
                    : text_or(archive_error_string(archive), "cannot write"));
}

static int put(struct backup_file_writer *writer, const char *name, struct bytes contents,
               struct error *err)
{
    struct archive_entry *entry = archive_entry_new();

    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, (la_int64_t)contents.size);
    archive_entry_set_mtime(entry, writer->made_ms / SECOND_MS, 0);
    bool written = archive_write_header(writer->archive, entry) == ARCHIVE_OK
                   && archive_write_data(writer->archive, contents.data, contents.size) >= 0;

    archive_entry_free(entry);
    add_to_checksum(writer->checksum, name, contents);
    return written ? 0 : cannot_write(writer->archive, err);
}

static int put_dump(struct backup_file_writer *writer, int dump, struct error *err)
{
    char *part = arena_alloc(writer->arena, PART_SIZE), name[32];
    ssize_t got = 1;

    for (int number = 0; got > 0; number++) {
        size_t size = 0;

        while (size < PART_SIZE && (got = read(dump, part + size, PART_SIZE - size)) > 0)
            size += got;
        if (got < 0)
            return fail_errno(err, "cannot read from pg_dump");
        snprintf(name, sizeof name, DATABASE "%08d", number);
        if (put(writer, name, (struct bytes){ part, size }, err) < 0)
            return -1;
    }
    return 0;
}

int backup_file_begin(struct arena *arena, int fd, const struct backup_header *header, int dump,
                      struct backup_file_writer **made, struct error *err)
{
    struct manifest manifest = { FORMAT, header->version, header->made_ms, header->migrations };
    struct backup_file_writer *writer = *made = arena_alloc(arena, sizeof *writer);
    struct archive *archive = archive_write_new();

    *writer = (struct backup_file_writer){ arena, archive, digest_begin(arena), header->made_ms };
    arena_defer(arena, release_writer, archive);
    if (header->keys.count > MOST_KEYS)
        return fail(err, ERROR_TOO_LARGE, "the server's folder has more than %d keys", MOST_KEYS);
    if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK
        || archive_write_add_filter_zstd(archive) != ARCHIVE_OK
        || archive_write_open_fd(archive, fd) != ARCHIVE_OK)
        return cannot_write(archive, err);
    if (put(writer, MANIFEST, bytes_of(record_write(arena, &manifest_schema, &manifest)), err) < 0)
        return -1;
    FOR_EACH (key, header->keys)
        if (put(writer, text_format(arena, KEYS "%s", key->name), key->contents, err) < 0)
            return -1;
    return put_dump(writer, dump, err);
}

int backup_file_add_object(struct backup_file_writer *writer, const char *key, struct bytes data,
                           struct error *err)
{
    char name[100];

    snprintf(name, sizeof name, OBJECTS "%s", key);
    return put(writer, name, data, err);
}

int backup_file_finish(struct backup_file_writer *writer, struct error *err)
{
    const char *checksum = digest_end(writer->arena, writer->checksum);

    /* put() always adds to writer->checksum, so give it a new digest, which is never read. */
    writer->checksum = digest_begin(writer->arena);
    if (put(writer, CHECKSUM, bytes_of(checksum), err) < 0)
        return -1;
    return archive_write_close(writer->archive) == ARCHIVE_OK ? 0
                                                              : cannot_write(writer->archive, err);
}

/* Reading. */

struct reader {
    struct archive *archive;
    char *space;
    const char *name; /* name and contents are the latest entry's, until the next is read */
    struct bytes contents;
};

static void release_reader(void *archive)
{
    archive_read_free(archive);
}

static bool next_entry(struct reader *reader)
{
    struct archive_entry *entry;

    if (archive_read_next_header(reader->archive, &entry) != ARCHIVE_OK)
        return false;
    la_ssize_t size = archive_read_data(reader->archive, reader->space, LARGEST_ENTRY);

    reader->name = archive_entry_pathname(entry);
    reader->contents = (struct bytes){ reader->space, MAX(size, 0) };
    reader->space[reader->contents.size] = '\0';
    return reader->name && size >= 0 && size == archive_entry_size(entry);
}

/* Opens FD and reads its first entry, which must be the manifest. */
static bool open_reader(struct arena *arena, int fd, struct reader *reader)
{
    *reader = (struct reader){ archive_read_new(), arena_alloc(arena, LARGEST_ENTRY + 1) };
    arena_defer(arena, release_reader, reader->archive);
    archive_read_support_format_tar(reader->archive);
    archive_read_support_filter_zstd(reader->archive);
    return lseek(fd, 0, SEEK_SET) == 0
           && archive_read_open_fd(reader->archive, fd, 64 * KIB) == ARCHIVE_OK
           && next_entry(reader) && text_equal(reader->name, MANIFEST);
}

bool is_backup_file(struct arena *arena, int fd)
{
    return open_reader(arena, fd, &(struct reader){ 0 });
}

static int read_manifest(struct arena *arena, int fd, struct reader *reader,
                         struct backup_header *header, struct error *err)
{
    struct manifest manifest;

    if (!open_reader(arena, fd, reader)
        || record_read(arena, &manifest_schema, reader->contents, &manifest, err) < 0)
        return fail(err, ERROR_INVALID,
                    "it is not a file that `berth-server backup` made, or it is damaged or cut "
                    "short");
    if (manifest.format != FORMAT)
        return fail(err, ERROR_REFUSED,
                    "it is of a newer release (%.40s), and has format %" PRId64
                    "; upgrade berth-server",
                    text_or(manifest.version, "?"), manifest.format);
    *header = (struct backup_header){ manifest.version, manifest.made_ms, manifest.migrations };
    return 0;
}

static int restore_entry(const struct reader *reader, const struct object_store *store, int dump,
                         struct error *err)
{
    const char *object = text_after(reader->name, OBJECTS);
    struct arena scratch = { 0 };

    if (text_after(reader->name, DATABASE))
        return file_write_all(dump, reader->contents, err);
    int result = object ? object_add(store, &scratch, object, reader->contents, err) : 0;

    arena_free(&scratch);
    return result;
}

int backup_file_read(struct arena *arena, int fd, struct backup_header *header,
                     const struct object_store *store, int dump, struct error *err)
{
    struct digest *checksum = digest_begin(arena);
    struct reader reader;
    bool readable = true;

    if (read_manifest(arena, fd, &reader, header, err) < 0)
        return -1;
    for (; readable && !text_equal(reader.name, CHECKSUM); readable = next_entry(&reader)) {
        const char *key = text_after(reader.name, KEYS), *object = text_after(reader.name, OBJECTS);
        struct bytes contents = reader.contents;

        add_to_checksum(checksum, reader.name, contents);
        if ((key && (!backup_file_takes_key(key) || header->keys.count == MOST_KEYS))
            || (object && !object_key_time(object)))
            return fail(err, ERROR_INVALID, "it has an entry that no backup has: %.80s",
                        reader.name);
        if (key)
            LIST_ADD(arena, header->keys,
                     { text_copy(arena, key),
                       { arena_copy(arena, contents.data, contents.size), contents.size } });
        if (store && restore_entry(&reader, store, dump, err) < 0)
            return -1;
    }
    if (!readable || !text_equal(reader.contents.data, digest_end(arena, checksum)))
        return fail(err, ERROR_INVALID, "it is damaged or cut short; use another copy");
    return 0;
}
