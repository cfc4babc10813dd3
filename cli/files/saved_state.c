#include "files/saved_state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "client/session.h"

#define MOST_FETCHED 250000 /* only this many of the latest files are remembered */

/* NULL if there is no state folder. */
static const char *state_path(struct arena *arena, const char *name)
{
    const char *folder = state_folder(arena);
    struct error ignored; /* writing the file will then fail too */

    if (folder)
        folder_make(arena, folder, 0700, &ignored);
    return folder ? path_join(arena, folder, name) : NULL;
}

/* A folder's manifest is saved in one of 256 files, chosen by a hash of ROOT, so old manifests
 * never need to be removed. A collision is harmless, since the stamps (see manifest.h) in another
 * folder's manifest match no file in this folder. */
static const char *manifest_path(struct arena *arena, const char *root)
{
    return state_path(arena, text_format(arena, "snapshot-%.2s", digest_of(arena, bytes_of(root))));
}

static const char *pushed_path(struct arena *arena, const char *name, bool as_is)
{
    return state_path(arena, text_format(arena, "%s-%s", as_is ? "as-is" : "data", name));
}

static struct manifest load(struct arena *arena, const char *path)
{
    struct error ignored; /* without a manifest, every file is read */
    struct manifest files;

    return path && manifest_load(arena, path, &files, &ignored) == 0 ? files
                                                                     : (struct manifest){ 0 };
}

static void save(struct arena *arena, const char *path, struct manifest files)
{
    struct error ignored; /* the next submission then reads every file */

    if (path)
        manifest_save(arena, path, files, &ignored);
}

struct manifest last_manifest_load(struct arena *arena, const char *root)
{
    return load(arena, manifest_path(arena, root));
}

void last_manifest_save(struct arena *arena, const char *root, struct manifest files)
{
    save(arena, manifest_path(arena, root), files);
}

struct manifest pushed_manifest_load(struct arena *arena, const char *name, bool as_is)
{
    return load(arena, pushed_path(arena, name, as_is));
}

void pushed_manifest_save(struct arena *arena, const char *name, bool as_is, struct manifest files)
{
    save(arena, pushed_path(arena, name, as_is), files);
}

struct sources_file {
    struct pushed_sources sources;
};

#define RECORD struct pushed_source
static const struct schema source_schema = SCHEMA(FIELD(name), FIELD(path), FIELD(bytes));
#undef RECORD

#define RECORD struct sources_file
static const struct schema sources_schema = SCHEMA(LIST_FIELD(sources, source_schema));
#undef RECORD

struct pushed_sources pushed_sources_load(struct arena *arena)
{
    const char *path = state_path(arena, "pushed");
    struct error ignored; /* nothing has been pushed from here */
    struct pushed_sources whole = { 0 };
    struct sources_file file;

    if (!path || file_load(arena, path, &sources_schema, &file, &ignored) < 0)
        return whole;
    FOR_EACH (source, file.sources)
        if (source->name && source->path)
            LIST_ADD(arena, whole, *source);
    return whole;
}

void pushed_source_save(struct arena *arena, struct pushed_source source)
{
    struct pushed_sources before = pushed_sources_load(arena);
    const char *path = state_path(arena, "pushed");
    struct error ignored; /* only advice is lost */
    struct sources_file file = { 0 };

    FOR_EACH (other, before)
        if (!text_equal(other->name, source.name) && !text_equal(other->path, source.path))
            LIST_ADD(arena, file.sources, *other);
    if (source.path && utf8_is_plain(source.path))
        LIST_ADD(arena, file.sources, source);
    if (path)
        file_save(arena, path, &sources_schema, &file, &ignored);
}

static uint64_t key_of(const char *path, const char *digest)
{
    return path_hash(path) << 32 | path_hash(digest);
}

void fetched_add(struct arena *arena, struct fetched_files *fetched, const char *path,
                 const char *digest)
{
    LIST_ADD(arena, *fetched, key_of(path, digest));
}

static const char *credential_version(struct arena *arena, const struct file_entry *file)
{
    return text_format(arena, "credential %" PRId64 " %" PRId64, file->size, file->time_ns);
}

void fetched_add_credential(struct arena *arena, struct fetched_files *fetched, const char *path,
                            const struct file_entry *file)
{
    fetched_add(arena, fetched, path, credential_version(arena, file));
}

static struct fetched_files read_keys(struct arena *arena, const char *path)
{
    struct error ignored; /* the file may not exist yet */
    struct bytes contents = { 0 };

    if (!path || file_read(arena, path, GIB, &contents, &ignored) < 0 || contents.size == 0)
        return (struct fetched_files){ 0 };
    return (struct fetched_files){ (uint64_t *)contents.data, contents.size / sizeof(uint64_t) };
}

void fetched_save(struct arena *arena, struct fetched_files fetched)
{
    const char *path = state_path(arena, "fetched");
    struct error ignored; /* the files then count as the user's own */

    if (!path || fetched.count == 0
        || file_append(
               arena, path,
               (struct bytes){ (const char *)fetched.items, fetched.count * sizeof(uint64_t) },
               false, &ignored)
               < 0)
        return;

    struct fetched_files all = read_keys(arena, path);

    if (all.count > 2 * MOST_FETCHED)
        file_replace(arena, path,
                     (struct bytes){ (const char *)(all.items + all.count - MOST_FETCHED),
                                     MOST_FETCHED * sizeof(uint64_t) },
                     0600, &ignored);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

struct fetched_files fetched_load(struct arena *arena)
{
    struct fetched_files fetched = read_keys(arena, state_path(arena, "fetched"));

    if (fetched.count > 1)
        qsort(fetched.items, fetched.count, sizeof(uint64_t), compare_keys);
    return fetched;
}

static bool has_key(struct fetched_files fetched, uint64_t key)
{
    return bsearch(&key, fetched.items, fetched.count, sizeof key, compare_keys);
}

bool fetched_has_credential(struct fetched_files fetched, const char *root,
                            const struct file_entry *file)
{
    struct arena arena = { 0 };
    bool has = fetched.count > 0
               && has_key(fetched, key_of(path_join(&arena, root, file->path),
                                          credential_version(&arena, file)));

    arena_free(&arena);
    return has;
}

void fetched_mark(struct arena *arena, struct fetched_files fetched, const char *root,
                  struct manifest files)
{
    FOR_EACH (file, files)
        if (fetched.count > 0 && file->digest
            && has_key(fetched, key_of(path_join(arena, root, file->path), file->digest)))
            file->mark = MARK_FETCHED;
}
