#include "files/recall.h"

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "client/session.h"

/* Folders share 256 notes, so these never need tidying. A note is "STAMP DIGEST". */
static const char *note_path(struct arena *arena, const struct scan *scan)
{
    const char *folder = state_folder(arena);

    if (!folder || !scan->stamp)
        return NULL;
    return text_format(arena, "%s/snapshot-%.2s", folder, digest_of(arena, bytes_of(scan->root)));
}

const char *snapshot_recall(struct arena *arena, const struct scan *scan)
{
    const char *path = note_path(arena, scan), *note;
    struct error unheeded; /* the folder is then packed */

    if (!path || file_read_text(arena, path, KIB, &note, &unheeded) < 0)
        return NULL;
    const char *digest = text_after(note, text_format(arena, "%s ", scan->stamp));

    return is_hex(digest, DIGEST_LENGTH) ? digest : NULL;
}

void snapshot_remember(struct arena *arena, const struct scan *scan, const char *digest)
{
    const char *path = note_path(arena, scan);
    struct error unheeded; /* a note that is lost or cut short is not recalled */

    if (path && folder_make(arena, path_parent(arena, path), 0700, &unheeded) == 0)
        file_write(path, bytes_of(text_format(arena, "%s %s", scan->stamp, digest)), 0600,
                   &unheeded);
}
