#include "files/recall.h"

#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "client/session.h"

/* Folders share 256 notes, so these never need tidying. A note is "STAMP:DIGEST:PLACES;". */
static const char *note_path(struct arena *arena, const struct scan *scan)
{
    const char *folder = state_folder(arena);

    if (!folder || !scan->stamp)
        return NULL;
    return text_format(arena, "%s/snapshot-%.2s", folder, digest_of(arena, bytes_of(scan->root)));
}

bool packing_recall(struct arena *arena, const struct scan *scan, struct packing *packing)
{
    const char *path = note_path(arena, scan), *note;
    struct error unheeded; /* the folder is then packed */

    *packing = (struct packing){ 0 };
    if (!path || file_read_text(arena, path, MIB, &note, &unheeded) < 0 || !strchr(note, ';'))
        return false;
    struct texts parts = text_split(arena, text_until(arena, note, ";"), ':');

    if (parts.count != 3 || !text_equal(parts.items[0], scan->stamp)
        || !is_hex(parts.items[1], DIGEST_LENGTH))
        return false;
    packing->digest = parts.items[1];
    return !*parts.items[2]
           || indices_read(arena, parts.items[2], LIMIT_SNAPSHOT_FILES, &packing->credentials,
                           &unheeded)
                  == 0;
}

void packing_remember(struct arena *arena, const struct scan *scan, const struct packing *packing)
{
    const char *path = note_path(arena, scan);
    struct error unheeded; /* a note that is lost or cut short is not recalled */

    if (path && packing->digest
        && folder_make(arena, path_parent(arena, path), 0700, &unheeded) == 0)
        file_write(path,
                   bytes_of(text_format(arena, "%s:%s:%s;", scan->stamp, packing->digest,
                                        indices_write(arena, packing->credentials))),
                   0600, &unheeded);
}
