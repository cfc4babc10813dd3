/* A backup's file: tar, compressed with zstd, and written and read as a stream.
 *
 *     berth-backup.json   the manifest
 *     keys/NAME           the keys in the server's folder
 *     database/00000000   what pg_dump printed, in parts, since tar must know each size beforehand
 *     objects/KEY         the lasting objects of the object store
 *     sha256              the digest of all the names and contents before it */
#ifndef SERVER_BACKUP_BACKUP_FILE_H
#define SERVER_BACKUP_BACKUP_FILE_H

#include "objects/object_store.h"

struct backup_file_writer;

struct key_file {
    const char *name;
    struct bytes contents;
};

struct backup_header {
    const char *version; /* of the berth-server that made the backup */
    int64_t made_ms;     /* the backup has all that was committed before this time */
    struct texts migrations;
    struct {
        LIST_OF(struct key_file);
    } keys;
};

/* Whether a file of this name in the server's folder belongs in a backup. */
bool backup_file_takes_key(const char *name);

/* Writes to FD the manifest, the keys and the dump. The descriptor DUMP is read to its end. */
int backup_file_begin(struct arena *arena, int fd, const struct backup_header *header, int dump,
                      struct backup_file_writer **writer, struct error *err);

int backup_file_add_object(struct backup_file_writer *writer, const char *key, struct bytes data,
                           struct error *err);

/* Writes the checksum. Call it once pg_dump has succeeded and all objects have been added. */
int backup_file_finish(struct backup_file_writer *writer, struct error *err);

/* Reads FD from its start. If STORE is given, adds the objects to it and writes the dump to DUMP.
 * The checksum is checked only at the end, so read the file once without a STORE before restoring
 * from it. */
int backup_file_read(struct arena *arena, int fd, struct backup_header *header,
                     const struct object_store *store, int dump, struct error *err);

/* Whether FD starts as a backup does, of whichever release. */
bool is_backup_file(struct arena *arena, int fd);

#endif
