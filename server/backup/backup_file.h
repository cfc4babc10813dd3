/* A backup's file: tar, compressed with zstd, and written and read as a stream.
 *
 *     berth-backup.json   the manifest
 *     keys/NAME           the keys in the server's folder
 *     database/00000000   what pg_dump printed, in parts, since tar must know each size beforehand
 *     objects/KEY         the lasting objects of the store
 *     sha256              of all the names and contents before it
 */
#ifndef SERVER_BACKUP_BACKUP_FILE_H
#define SERVER_BACKUP_BACKUP_FILE_H

#include "objects/object_store.h"

struct bundle_writer;

struct key_file {
    const char *name;
    struct bytes contents;
};

struct bundle {
    const char *version; /* of the berth-server that made the backup */
    int64_t made_ms;     /* the backup has all that was committed before this time */
    struct texts migrations;
    struct {
        LIST_OF(struct key_file);
    } keys;
};

/* Whether a file of this name in the server's folder belongs in a backup. */
bool bundle_takes(const char *name);

/* Writes to FD the manifest, the keys and the dump. The descriptor DUMP is read to its end. */
int bundle_begin(struct arena *arena, int fd, const struct bundle *bundle, int dump,
                 struct bundle_writer **writer, struct error *err);

int bundle_add_object(struct bundle_writer *writer, const char *key, struct bytes data,
                      struct error *err);

/* Writes the checksum. Call it once pg_dump has succeeded and all objects have been added. */
int bundle_finish(struct bundle_writer *writer, struct error *err);

/* Reads FD from its start. If STORE is given, adds the objects to it and writes the dump to DUMP.
 * The checksum is checked only at the end, so read the file once without a STORE before restoring
 * from it. */
int bundle_read(struct arena *arena, int fd, struct bundle *bundle,
                const struct object_store *store, int dump, struct error *err);

/* Whether FD starts as a backup does, of whichever release. */
bool bundle_is_one(struct arena *arena, int fd);

#endif
