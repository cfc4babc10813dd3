#include "files/data_listing.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "berth/files/data_folder.h"
#include "berth/os/file.h"
#include "files/cache.h"
#include "signed/verify_data.h"

int data_place_find(struct arena *arena, const struct agent *agent, const char *reference,
                    const struct data_place *place, const char **path, struct error *err)
{
    if (data_place_check(place, err) < 0
        || verify_data_place(arena, agent, reference, place, err) < 0
        || path_absolute(arena, place->path, path, err) < 0)
        return -1;
    if (place->full_path && !text_equal(place->full_path, *path)) {
        if (agent->profile.signers.count > 0) /* the signature does not cover the full path */
            return fail(err, ERROR_REFUSED,
                        "it is in another account's home; add it by its full path");
        *path = place->full_path;
    }
    if (access(*path, R_OK) == 0)
        return 0;

    bool is_temporary = errno == EIO || errno == ESTALE;

    error_set_errno(err, "cannot read %s on %s", *path, agent->identity.cluster);
    err->kind = is_temporary ? ERROR_INTERNAL : ERROR_REFUSED;
    return -1;
}

/* Refuses a path that overlaps a folder with keys or with the agent's own files. A path in a job's
 * work folder is allowed, but only for a set of the agent's owner: a colleague could name another
 * member's job. */
static int check_may_export(struct arena *arena, const struct agent *agent, const char *reference,
                            const char *real, struct error *err)
{
    const char *jobs = path_real(arena, path_join(arena, agent->profile.work_dir, "jobs"));
    struct texts private = agent_private_folders(arena, agent);

    if (jobs && path_is_within(real, jobs)
        && strstr(path_join(arena, real, "") + strlen(jobs), "/work/")
        && text_equal(text_until(arena, reference, "/"), agent->identity.owner))
        return 0;
    FOR_EACH (folder, private)
        if (*folder && (path_is_within(real, *folder) || path_is_within(*folder, real)))
            return fail(err, ERROR_REFUSED,
                        "%s has keys or an agent's own files, so nothing in it is copied; keep "
                        "the data in a folder of their own",
                        *folder);
    return 0;
}

/* The full and the real path of a place whose files may leave this cluster. */
static int find_source(struct arena *arena, const struct agent *agent,
                       const struct data_listing *listing, const char **path, const char **real,
                       struct error *err)
{
    if (!listing->place.may_copy || agent->profile.keeps_outputs)
        return fail(err, ERROR_REFUSED, "%s",
                    listing->place.may_copy ? "its profile has `export: no`"
                                            : "it was added without --copy");
    if (data_place_find(arena, agent, listing->reference, &listing->place, path, err) < 0)
        return -1;
    *real = path_real(arena, *path);
    if (!*real)
        return fail_errno(err, "cannot read %s", *path);
    return check_may_export(arena, agent, listing->reference, *real, err);
}

/* The cache's name for the manifest of a place: of the listing that gave TREE, or if TREE is "", of
 * the latest listing.  */
static const char *manifest_name(struct arena *arena, const char *real,
                                 const struct data_place *place, const char *tree)
{
    const char *key = text_format(arena, "%d %s %s", place->as_is, tree, real);

    return text_format(arena, "list-%s", digest_of(arena, bytes_of(key)));
}

static int read_place(struct arena *arena, const struct agent *agent, const char *real,
                      const struct data_place *place, struct data_folder *folder,
                      struct piece_index **index, struct error *err)
{
    const char *last = cache_path(arena, agent, manifest_name(arena, real, place, ""));
    struct error ignored; /* without a manifest, every file is read */
    struct manifest earlier;

    if (manifest_load(arena, last, &earlier, &ignored) < 0)
        earlier = (struct manifest){ 0 };
    if (data_folder_scan(arena, real, folder, err) < 0
        || (!place->as_is && data_folder_check_credentials(arena, folder, earlier, err) < 0)
        || manifest_fill(arena, folder->root, folder->files, earlier, NULL, err) < 0)
        return -1;
    *index = data_folder_index(arena, folder->root, folder->files);

    const char *name = manifest_name(arena, real, place, (*index)->tree.digest);

    if (agent_claim_work_dir(arena, agent, err) < 0
        || folder_make(arena, path_parent(arena, last), 0700, err) < 0
        || manifest_save(arena, last, folder->files, err) < 0)
        return -1;
    return manifest_save(arena, cache_path(arena, agent, name), folder->files, err);
}

int data_listing_make(struct arena *arena, const struct agent *agent,
                      const struct data_listing *listing, struct data_contents *contents,
                      struct error *err)
{
    struct data_folder folder;
    struct piece_index *index;
    const char *path, *real;

    *contents = (struct data_contents){ 0 };
    if (!listing->place.may_copy)
        return data_place_find(arena, agent, listing->reference, &listing->place,
                               &contents->full_path, err);
    if (find_source(arena, agent, listing, &path, &real, err) < 0
        || read_place(arena, agent, real, &listing->place, &folder, &index, err) < 0)
        return -1;
    *contents = (struct data_contents){ path, index->tree.digest, folder.file, folder.count,
                                        manifest_bytes(folder.files) };
    return 0;
}

/* If the cache has lost the manifest, the place is read again. */
int data_listing_open(struct arena *arena, const struct agent *agent,
                      const struct data_listing *listing, struct piece_index **index,
                      struct error *err)
{
    struct manifest files;
    struct stat status;
    const char *path, *real;

    if (find_source(arena, agent, listing, &path, &real, err) < 0)
        return -1;
    if (stat(real, &status) < 0)
        return fail_errno(err, "cannot read %s", real);

    const char *name = manifest_name(arena, real, &listing->place, text_or(listing->tree, "?"));

    if (cache_has(agent, name)
        && manifest_load(arena, cache_path(arena, agent, name), &files, err) == 0)
        *index = data_folder_index(arena, S_ISDIR(status.st_mode) ? real : path_parent(arena, real),
                                   files);
    else if (read_place(arena, agent, real, &listing->place, &(struct data_folder){ 0 }, index, err)
             < 0)
        return -1;
    return text_equal((*index)->tree.digest, listing->tree)
               ? 0
               : fail(err, ERROR_CONFLICT, "%s has changed since it was listed", real);
}
