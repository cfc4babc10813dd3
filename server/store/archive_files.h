/* The files inside a stored tar archive, for browsers, which cannot unpack an archive. */
#ifndef SERVER_STORE_ARCHIVE_FILES_H
#define SERVER_STORE_ARCHIVE_FILES_H

#include "berth/wire/web.h"
#include "db/pool.h"

/* The archive's regular files, up to LIMIT_PAGE of them. */
int store_archive_list(struct tx *tx, const char *key, struct file_views *files, struct error *err);

/* The contents of the file with that NUMBER in the list, if it is within LIMIT_SMALL_FILE. */
int store_archive_file(struct tx *tx, const char *key, int64_t number, struct bytes *data,
                       struct error *err);

/* Sets PATH to the archive's first credential file, or NULL. An archive without credentials is
 * remembered, and not read again. */
int store_archive_find_credential(struct tx *tx, const char *key, const char **path,
                                  struct error *err);

#endif
