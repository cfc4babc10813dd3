#include "berth/files/content.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"

#define USUAL_BUNDLE (256 * KIB)
#define LARGEST_BUNDLE MIB
#define LAST_SECOND (INT64_MAX / 2 / SECOND_NS)

void byte_counter_add(struct byte_counter *byte_counter, int64_t bytes)
{
    if (byte_counter && byte_counter->on_progress)
        byte_counter->on_progress(byte_counter->context, byte_counter->done += bytes);
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec < 0 ? 1 : MIN(time.tv_sec, LAST_SECOND - 1) * SECOND_NS + time.tv_nsec;
}

/* The stamp comes from the ctime and the inode, since a program can set a file's mtime but not
 * those. */
struct file_entry file_entry_of(const char *path, const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return (struct file_entry){ path, S_ISDIR(status->st_mode) ? FILE_FOLDER : FILE_LINK,
                                    .mode = 0777 };
    return (struct file_entry){
        path,
        .mode = status->st_mode & 0777,
        .size = status->st_size,
        .time_ns = MAX(1, nanoseconds(status->st_mtim)),
        .stamp = nanoseconds(status->st_ctim)
                 ^ (int64_t)((status->st_ino * UINT64_C(0x9e3779b97f4a7c15)) >> 2),
    };
}

static int scan_below(struct arena *arena, const char *root, struct texts skipped,
                      const char *below, struct manifest *manifest, struct error *err);

static int scan_one(struct arena *arena, struct arena *scratch, const char *root,
                    struct texts skipped, const char *relative, struct manifest *manifest,
                    struct error *err)
{
    const char *path = path_join(scratch, root, relative);
    char target[PATH_MAX] = "";
    struct stat status;

    if (lstat(path, &status) < 0
        || (S_ISLNK(status.st_mode) && readlink(path, target, sizeof target - 1) < 0))
        return errno == ENOENT ? 0 : fail_errno(err, "cannot look at %s", path);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        return 0;
    if (manifest->count == 2 * LIMIT_TREE_FILES) /* a job's inputs, and as many outputs */
        return fail(err, ERROR_TOO_LARGE, "%s has more than %d files", root, 2 * LIMIT_TREE_FILES);
    LIST_ADD(arena, *manifest, file_entry_of(text_copy(arena, relative), &status));
    if (*target)
        LIST_LAST(*manifest)->target = text_copy(arena, target);
    if (!S_ISDIR(status.st_mode) || texts_have(skipped, path))
        return 0;
    if (access(path, R_OK | X_OK) == 0 || errno != EACCES)
        return scan_below(arena, root, skipped, relative, manifest, err);
    LIST_LAST(*manifest)->mode = 0;
    return 0;
}

static int scan_below(struct arena *arena, const char *root, struct texts skipped,
                      const char *below, struct manifest *manifest, struct error *err)
{
    struct arena listing = { 0 };
    struct texts names;
    int result =
        folder_list(&listing, *below ? path_join(&listing, root, below) : root, &names, err);

    if (result < 0 && *below && err->kind == ERROR_NOT_FOUND)
        result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct arena scratch = { 0 };

        result = scan_one(arena, &scratch, root, skipped,
                          path_join(&scratch, below, names.items[i]), manifest, err);
        arena_free(&scratch);
    }
    arena_free(&listing);
    return result;
}

int folder_scan(struct arena *arena, const char *root, struct texts skipped,
                struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){ 0 };
    if (scan_below(arena, root, skipped, "", manifest, err) < 0)
        return -1;
    manifest_sort(manifest);
    return 0;
}

bool file_is_as_before(const struct file_entry *file, const struct file_entry *before)
{
    return before && before->kind == FILE_PLAIN && before->digest && file->stamp
           && file->stamp == before->stamp && file->size == before->size
           && file->time_ns == before->time_ns;
}

static int changed(const char *root, const struct file_entry *file, struct error *err)
{
    return fail(err, ERROR_CONFLICT, "%s/%s has changed since it was listed", root, file->path);
}

static int read_part(struct arena *arena, const char *root, const struct file_entry *file,
                     int64_t index, struct file_part *part, struct error *err)
{
    size_t size = file_part_size(file, index);

    *part = (struct file_part){ .offset = index * PIECE_SIZE };
    if (file->contents.data) {
        part->data = (struct bytes){ file->contents.data + part->offset, size };
        return 0;
    }
    part->fd = file->origin ? file_open_plain(arena, file->origin, err)
                            : file_open_inside(arena, root, file->path, err);
    if (part->fd < 0)
        return err->kind == ERROR_NOT_FOUND
                   ? fail(err, ERROR_CONFLICT, "%s/%s is gone", root, file->path)
                   : -1;
    if (secret_mask_read(arena, file->mask, part->fd, part->offset, size, false, &part->data, err)
        < 0)
        return fail_within(err, "%s/%s", root, file->path);
    return part->data.size < size ? changed(root, file, err) : 0;
}

/* The digest of a file with one piece is that piece's digest. For a longer file, it is the digest
 * of the concatenated digests of its pieces. */
static int fill_unbundled(struct arena *arena, const char *root, struct file_entry *file,
                          struct byte_counter *byte_counter, struct error *err)
{
    int64_t count = file_piece_count(file);
    char *pieces = arena_alloc(arena, count * DIGEST_LENGTH + 1);
    struct arena scratch = { 0 };
    int result = 0;

    for (int64_t index = 0; result == 0 && index < count; index++) {
        struct file_part part;

        result = read_part(&scratch, root, file, index, &part, err);
        if (result == 0)
            memcpy(pieces + index * DIGEST_LENGTH, digest_of(&scratch, part.data), DIGEST_LENGTH);
        byte_counter_add(byte_counter, file_part_size(file, index));
        arena_free(&scratch);
    }
    file->pieces = count > 0 ? pieces : NULL;
    file->digest = count == 1 ? pieces : text_copy(arena, digest_of(&scratch, bytes_of(pieces)));
    file->offset = 0;
    arena_free(&scratch);
    return result;
}

int file_digest(struct arena *arena, const char *root, const struct file_entry *file,
                const char **digest, struct error *err)
{
    struct file_entry now = *file;
    int result = fill_unbundled(arena, root, &now, NULL, err);

    *digest = now.digest;
    return result;
}

/* The next file that is in a bundle, or NULL. */
static struct file_entry *next_bundled(struct manifest files, const struct file_entry *after)
{
    for (size_t i = after - files.items + 1; i < files.count; i++)
        if (file_is_bundled(&files.items[i]))
            return &files.items[i];
    return NULL;
}

/* Chooses the bundle that starts with FIRST, and sets the offsets. Returns its last file. */
static struct file_entry *lay_out_bundle(struct manifest files, struct file_entry *first)
{
    struct file_entry *last = first, *next;

    first->offset = 0;
    while ((int64_t)(path_hash(last->path) % USUAL_BUNDLE) >= last->size + 256
           && last->offset + last->size < LARGEST_BUNDLE && (next = next_bundled(files, last))) {
        next->offset = last->offset + last->size;
        last = next;
    }
    return last;
}

/* If the manifest EARLIER has a bundle of exactly the files from FIRST to LAST, all unchanged,
 * copies their digests from it and returns true. An earlier bundle with more files is not reused,
 * since it would carry along a file that has been removed. */
static bool reuse_bundle(struct manifest files, struct file_entry *first,
                         const struct file_entry *last, struct manifest earlier)
{
    const struct file_entry *before = NULL;

    for (struct file_entry *file = first; file && file <= last; file = next_bundled(files, file)) {
        before = manifest_find(earlier, file->path);
        if (!file_is_as_before(file, before) || before->offset != file->offset || !before->pieces
            || (file > first && !text_equal(before->pieces, first->pieces)))
            return false;
        file->digest = before->digest;
        file->pieces = before->pieces;
    }
    before = before ? next_bundled(earlier, before) : NULL;
    return !before || before->offset == 0;
}

static int fill_bundle(struct arena *arena, const char *root, struct manifest files,
                       struct file_entry *first, const struct file_entry *last, struct error *err)
{
    struct arena whole = { 0 };
    struct digest *bundle = digest_begin(&whole);
    int result = 0;

    for (struct file_entry *file = first; result == 0 && file && file <= last;
         file = next_bundled(files, file)) {
        struct arena scratch = { 0 };
        struct file_part part;

        result = read_part(&scratch, root, file, 0, &part, err);
        if (result == 0) {
            digest_add(bundle, part.data);
            file->digest = text_copy(arena, digest_of(&scratch, part.data));
        }
        arena_free(&scratch);
    }

    const char *digest = digest_end(arena, bundle);

    for (struct file_entry *file = first; file && file <= last; file = next_bundled(files, file))
        file->pieces = digest;
    arena_free(&whole);
    return result;
}

int manifest_fill(struct arena *arena, const char *root, struct manifest files,
                  struct manifest earlier, struct byte_counter *byte_counter, struct error *err)
{
    const struct file_entry *bundled_to = NULL;

    FOR_EACH (file, files) {
        if (file->kind != FILE_PLAIN || (file_is_bundled(file) && bundled_to && file <= bundled_to))
            continue;
        if (file_is_bundled(file)) {
            bundled_to = lay_out_bundle(files, file);
            if (!reuse_bundle(files, file, bundled_to, earlier)
                && fill_bundle(arena, root, files, file, bundled_to, err) < 0)
                return -1;
            byte_counter_add(byte_counter, bundled_to->offset + bundled_to->size);
            continue;
        }

        const struct file_entry *before = manifest_find(earlier, file->path);

        if (file_is_as_before(file, before) && (before->pieces || file->size == 0)) {
            file->digest = before->digest;
            file->pieces = before->pieces;
            byte_counter_add(byte_counter, file->size);
        } else if (fill_unbundled(arena, root, file, byte_counter, err) < 0) {
            return -1;
        }
    }
    return 0;
}

int file_part_read(struct arena *arena, const char *root, const struct file_entry *file,
                   int64_t index, struct file_part *part, struct error *err)
{
    if (read_part(arena, root, file, index, part, err) < 0)
        return -1;
    return text_equal(digest_of(arena, part->data),
                      file_is_bundled(file) ? file->digest : file_piece(arena, file, index))
               ? 0
               : changed(root, file, err);
}

int file_part_cut(const struct file_entry *file, int64_t index, struct bytes piece,
                  struct file_part *part, struct error *err)
{
    int64_t size = file_part_size(file, index);

    if (file->offset + size > (int64_t)piece.size)
        return fail(err, ERROR_INVALID, "a piece is too short for %.200s", file->path);
    *part = (struct file_part){ { piece.data + file->offset, size }, .offset = file->offset };
    return 0;
}

static int compare_pieces(const void *a, const void *b)
{
    return strncmp(((const struct indexed_piece *)a)->digest,
                   ((const struct indexed_piece *)b)->digest, DIGEST_LENGTH);
}

struct piece_index *piece_index_of(struct arena *arena, const char *root, struct manifest files)
{
    struct piece_index *index = arena_alloc(arena, sizeof *index);
    size_t bundle = 0;

    *index = (struct piece_index){ root, files, tree_of(arena, files) };
    FOR_EACH (own, index->tree.pieces)
        LIST_ADD(arena, index->pieces, { own->digest, (int64_t)own->data.size, own->data.data });
    FOR_EACH (file, files) {
        if (file->offset > 0 && bundle < index->pieces.count) {
            index->pieces.items[bundle].size += file->size;
            continue;
        }
        bundle = file_is_bundled(file) ? index->pieces.count : bundle;
        for (int64_t i = 0; file->pieces && i < file_piece_count(file); i++)
            LIST_ADD(arena, index->pieces,
                     { file_piece(arena, file, i), file_part_size(file, i), NULL, file, i });
    }
    if (index->pieces.count > 1)
        qsort(index->pieces.items, index->pieces.count, sizeof *index->pieces.items,
              compare_pieces);
    return index;
}

const struct indexed_piece *piece_index_find(const struct piece_index *index, const char *digest)
{
    return bsearch(&(struct indexed_piece){ digest }, index->pieces.items, index->pieces.count,
                   sizeof *index->pieces.items, compare_pieces);
}

int64_t piece_index_size(const struct piece_index *index, const char *digest)
{
    const struct indexed_piece *piece = piece_index_find(index, digest);

    return piece ? piece->size : 0;
}

static int read_bundle(const struct piece_index *index, struct arena *arena,
                       const struct indexed_piece *piece, struct bytes *data, struct error *err)
{
    char *bundle = arena_alloc(arena, piece->size + 1);
    int64_t size = 0;

    *data = (struct bytes){ bundle, piece->size };
    for (const struct file_entry *file = piece->file; file && size + file->size <= piece->size;
         file = next_bundled(index->files, file)) {
        struct arena scratch = { 0 };
        struct file_part part;
        int result = file_part_read(&scratch, index->root, file, 0, &part, err);

        if (result == 0)
            memcpy(bundle + size, part.data.data, file->size);
        arena_free(&scratch);
        if (result < 0)
            return -1;
        size += file->size;
    }
    return 0;
}

int piece_index_read(void *context, struct arena *arena, const char *digest, struct bytes *data,
                     struct error *err)
{
    const struct piece_index *index = context;
    const struct indexed_piece *piece = piece_index_find(index, digest);
    struct file_part part;

    if (!piece)
        return fail(err, ERROR_NOT_FOUND, "the files in %s have changed since they were listed",
                    index->root);
    *data = (struct bytes){ piece->data, piece->size };
    if (piece->data)
        return 0;
    if (file_is_bundled(piece->file))
        return read_bundle(index, arena, piece, data, err);
    if (file_part_read(arena, index->root, piece->file, piece->index, &part, err) < 0)
        return -1;
    *data = part.data;
    return 0;
}

static int pack_piece(struct piece_index *index, const char *digest, struct buf *body,
                      struct error *err)
{
    struct arena scratch = { 0 };
    struct bytes data;
    int result = piece_index_read(index, &scratch, digest, &data, err);

    if (result == 0) {
        struct piece piece = piece_pack(&scratch, digest, data);

        pieces_add(body, &piece);
    }
    arena_free(&scratch);
    return result;
}

int piece_index_pack(struct arena *arena, struct piece_index *index, struct texts digests,
                     struct bytes *body, struct error *err)
{
    struct buf packed = { .arena = arena, .capacity = 1 };

    FOR_EACH (digest, digests) /* a buffer that grew would leave its smaller copies in the arena */
        packed.capacity += piece_room(piece_index_size(index, *digest));
    packed.data = arena_alloc(arena, packed.capacity);
    FOR_EACH (digest, digests)
        if (pack_piece(index, *digest, &packed, err) < 0)
            return -1;
    *body = buf_bytes(&packed);
    return 0;
}

/* Returns false if those pieces are too many or too large to send unasked. */
static bool list_added(struct arena *arena, const struct piece_index *index,
                       const struct piece_index *earlier, bool with_files, struct texts *added)
{
    int64_t bytes = 0;

    *added = (struct texts){ 0 };
    FOR_EACH (piece, index->pieces) {
        if ((with_files || piece->data) && !(earlier && piece_index_find(earlier, piece->digest))) {
            LIST_ADD(arena, *added, piece->digest);
            bytes += piece->size;
        }
    }
    return bytes <= 2 * LARGEST_BUNDLE && added->count <= LIMIT_PAGE / 2;
}

struct texts piece_index_added(struct arena *arena, const struct piece_index *index,
                               const struct piece_index *earlier)
{
    struct texts added;

    if (!list_added(arena, index, earlier, true, &added)
        && !list_added(arena, index, earlier, false, &added))
        added = (struct texts){ 0 };
    texts_add_once(arena, &added, index->tree.digest);
    return added;
}
