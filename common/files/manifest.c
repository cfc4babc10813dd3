#include "berth/files/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"

/* An entry is "KM MODE SIZE TIME OFFSET STAMP DIGEST PIECES BASE PATH", a NUL, the target of a
 * link, and a NUL. K and M are letters for its kind and mark, and "-" stands for no digest. */
static const char kind_letters[] = "fdlx?", mark_letters[] = "-gio";

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct file_entry *)a)->path, ((const struct file_entry *)b)->path);
}

void manifest_sort(struct manifest *manifest)
{
    if (manifest->count > 1)
        qsort(manifest->items, manifest->count, sizeof *manifest->items, compare_entries);
}

struct file_entry *manifest_find(struct manifest manifest, const char *path)
{
    return manifest.count > 0 ? bsearch(&(struct file_entry){ path }, manifest.items,
                                        manifest.count, sizeof *manifest.items, compare_entries)
                              : NULL;
}

int64_t manifest_bytes(struct manifest manifest)
{
    int64_t bytes = 0;

    FOR_EACH (file, manifest)
        bytes += file->size;
    return bytes;
}

bool file_is_bundled(const struct file_entry *file)
{
    return file->size > 0 && file->size <= LARGEST_BUNDLED;
}

int64_t file_piece_count(const struct file_entry *file)
{
    return DIVIDE_UP(file->size, PIECE_SIZE);
}

int64_t file_part_size(const struct file_entry *file, int64_t index)
{
    return MIN(PIECE_SIZE, file->size - index * PIECE_SIZE);
}

const char *file_piece(struct arena *arena, const struct file_entry *file, int64_t index)
{
    return arena_copy(arena, file->pieces + index * DIGEST_LENGTH, DIGEST_LENGTH);
}

/* FNV-1a, whose high bits are then folded in: paths often differ only in their last digit. */
uint64_t path_hash(const char *path)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *path; path++)
        hash = (hash ^ (unsigned char)*path) * UINT64_C(0x100000001b3);
    return (hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static void add_word(struct buf *text, const char *word, const char *end)
{
    buf_add(text, word, strlen(word));
    buf_add(text, end, 1);
}

void file_entry_write(struct buf *text, const struct file_entry *file, bool with_stamp)
{
    buf_printf(text, "%c%c %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " ",
               kind_letters[file->kind], mark_letters[file->mark], file->mode, file->size,
               file->time_ns, file->offset, with_stamp ? file->stamp : 0);
    add_word(text, text_or(file->digest, "-"), " ");
    add_word(text, text_or(file->pieces, "-"), " ");
    add_word(text, text_or(file->base, "-"), " ");
    add_word(text, file->path, "");
    add_word(text, text_or(file->target, ""), "");
}

static bool entry_equal(const struct file_entry *a, const struct file_entry *b)
{
    return a->kind == b->kind && a->mark == b->mark && a->mode == b->mode && a->size == b->size
           && a->time_ns == b->time_ns && a->offset == b->offset && text_equal(a->path, b->path)
           && strcmp(text_or(a->digest, ""), text_or(b->digest, "")) == 0
           && strcmp(text_or(a->pieces, ""), text_or(b->pieces, "")) == 0
           && strcmp(text_or(a->base, ""), text_or(b->base, "")) == 0
           && strcmp(text_or(a->target, ""), text_or(b->target, "")) == 0;
}

bool manifest_equal(struct manifest one, struct manifest other)
{
    for (size_t i = 0; i < MIN(one.count, other.count); i++)
        if (!entry_equal(&one.items[i], &other.items[i]))
            return false;
    return one.count == other.count;
}

static bool take_number(char **rest, int64_t most, int64_t *number)
{
    char *start = *rest;

    errno = 0;
    *number = strtoll(start, rest, 10);
    return *rest > start && errno == 0 && *number >= 0 && *number <= most && *(*rest)++ == ' ';
}

/* Takes COUNT concatenated digests, or "-", off *REST. */
static bool take_digests(char **rest, int64_t count, const char **digests)
{
    bool is_none = **rest == '-';
    size_t length = is_none ? 1 : strspn(*rest, DIGITS "abcdef");

    *digests = is_none ? NULL : *rest;
    *rest += length;
    if (**rest != ' ')
        return false;
    *(*rest)++ = '\0';
    return is_none || (int64_t)length == count * DIGEST_LENGTH;
}

static bool read_entry(char *line, const char *target, struct file_entry *file)
{
    if (strlen(line) < 3)
        return false;

    const char *kind = strchr(kind_letters, line[0]), *mark = strchr(mark_letters, line[1]);
    char *rest = line + 3;

    if (!kind || !mark || !take_number(&rest, 0777, &file->mode)
        || !take_number(&rest, LIMIT_TREE_BYTES, &file->size)
        || !take_number(&rest, INT64_MAX / 2, &file->time_ns)
        || !take_number(&rest, PIECE_SIZE, &file->offset)
        || !take_number(&rest, INT64_MAX, &file->stamp) || !take_digests(&rest, 1, &file->digest)
        || !take_digests(&rest, file_piece_count(file), &file->pieces)
        || !take_digests(&rest, 1, &file->base))
        return false;
    file->kind = (enum file_kind)(kind - kind_letters);
    file->mark = (enum file_mark)(mark - mark_letters);
    file->path = rest;
    file->target = *target ? target : NULL;
    return path_stays_inside(rest) && strlen(rest) < PATH_MAX
           && (file->kind == FILE_LINK) == (*target != '\0')
           && (file->kind == FILE_PLAIN || file->size == 0)
           && (file_is_bundled(file) || file->offset == 0);
}

int manifest_read(struct arena *arena, struct bytes text, struct manifest *manifest,
                  struct error *err)
{
    for (char *line = (char *)text.data, *end = line + text.size; line < end;) {
        char *first = memchr(line, '\0', end - line);
        char *second = first ? memchr(first + 1, '\0', end - first - 1) : NULL;
        struct file_entry file = { 0 };

        if (!second || !read_entry(line, first + 1, &file)
            || (manifest->count > 0 && strcmp(LIST_LAST(*manifest)->path, file.path) >= 0))
            return fail(err, ERROR_INVALID, "a list of files is damaged");
        LIST_ADD(arena, *manifest, file);
        line = second + 1;
    }
    return 0;
}

int manifest_load(struct arena *arena, const char *path, struct manifest *manifest,
                  struct error *err)
{
    struct bytes text;

    *manifest = (struct manifest){ 0 };
    if (file_read(arena, path, LIMIT_MANIFEST, &text, err) < 0)
        return -1;
    return manifest_read(arena, text, manifest, err) < 0 ? fail_within(err, "%s", path) : 0;
}

int manifest_save(struct arena *arena, const char *path, struct manifest manifest,
                  struct error *err)
{
    struct buf text = { .arena = arena };

    FOR_EACH (file, manifest)
        file_entry_write(&text, file, true);
    return file_replace(arena, path, buf_bytes(&text), 0600, err);
}
