/* Builds the files of a fetch's tree in a folder, from the server's pieces. */
#ifndef CLI_FILES_DOWNLOAD_H
#define CLI_FILES_DOWNLOAD_H

#include "berth/files/manifest.h"
#include "client/session.h"

/* Downloads the manifest of TREE, which the fetch has brought, into ARENA. */
int download_manifest(struct session *session, struct arena *arena, int64_t fetch_id,
                      const char *tree, struct manifest *files, struct error *err);

/* Downloads FILES into FOLDER, and shows the progress. Files that an interrupted download has left
 * in FOLDER are not downloaded again. */
int download_files(struct session *session, int64_t fetch_id, struct manifest files,
                   const char *folder, struct error *err);

#endif
