/* The files inside a stored tar archive, for browsers, which cannot unpack an archive. */
#ifndef SERVER_STORE_ARCHIVE_FILES_H
#define SERVER_STORE_ARCHIVE_FILES_H

#include "db/pool.h"
#include "store/stored_file.h"

/* Visits the archive's regular files, in its own order. */
int store_archive_walk(struct tx *tx, const char *key, file_visitor *visit, void *context,
                       struct error *err);

/* Sets PATH to the archive's first credential file, or NULL. An archive without credentials is
 * remembered, and not read again. */
int store_archive_find_credential(struct tx *tx, const char *key, const char **path,
                                  struct error *err);

#endif
