#include "submit/upload.h"

#include "berth/model/data_set.h"
#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "files/git.h"
#include "files/pushed_advice.h"
#include "output/progress.h"

#define LARGEST_UNASKED_ARCHIVE (16 * KIB)

struct body_parts {
    LIST_OF(struct body_part);
};

/* The real paths of the targets of the symbolic links that are named like a credential file. If
 * .env is a link to conf/dev, then conf/dev is a credential too. */
static struct texts find_linked(struct arena *arena, const struct scan *scan)
{
    struct texts targets = { 0 };

    FOR_EACH (file, scan->files)
        if (file->kind == FILE_LINK && is_credential_file(file->path, bytes_of("")))
            LIST_ADD(arena, targets,
                     text_or(path_real(arena, path_join(arena, scan->root, file->path)), ""));
    return targets;
}

/* Divides the scanned files into ordinary FILES and CREDENTIALS. The EARLIER manifest has no
 * credentials, so a file that is unchanged since that manifest needs no check. If the job takes the
 * files of earlier jobs, a credential that `berth get` downloaded is left out, since the local copy
 * would hide a newer version from one of those jobs. */
static int set_credentials_apart(struct arena *arena, const struct draft *draft,
                                 struct manifest earlier, struct fetched_files fetched,
                                 struct manifest *files, struct archive_members *credentials,
                                 struct error *err)
{
    const struct scan *scan = &draft->scan;
    struct texts linked = find_linked(arena, scan);

    FOR_EACH (file, scan->files) {
        struct archive_member member = { file->path, MEMBER_FILE, file->size,
                                         file->mode & S_IXUSR };
        bool is_result = fetched_has_credential(fetched, scan->root, file);
        int found = is_result
                    || (file->kind == FILE_PLAIN && linked.count > 0
                        && texts_have(linked, path_join(arena, scan->root, file->path)));

        if (is_result && policy_takes_files(&draft->spec.policy)) {
            log_line("note: left out, since an earlier job wrote it with a credential: %s",
                     file->path);
            continue;
        }
        if (!found && file->kind == FILE_PLAIN && !file->origin
            && !file_is_as_before(file, manifest_find(earlier, file->path)))
            found = member_is_credential(scan->root, &member, err);
        if (found < 0)
            return -1;
        if (found)
            LIST_ADD(arena, *credentials, member);
        else
            LIST_ADD(arena, *files, *file);
    }
    return 0;
}

static struct manifest changed_files(struct arena *arena, struct manifest files,
                                     struct manifest earlier)
{
    struct manifest changed = { 0 };

    FOR_EACH (file, files)
        if (file->kind == FILE_PLAIN
            && !file_is_as_before(file, manifest_find(earlier, file->path)))
            LIST_ADD(arena, changed, *file);
    return changed;
}

/* For each pushed folder that would travel with the job, how to leave it out. With ONLY_NAMED, only
 * the job's own data sets count. */
static struct texts advise_on_pushed(struct arena *arena, const struct draft *draft,
                                     bool only_named)
{
    struct texts named = { 0 }, all = { 0 };

    FOR_EACH (reference, draft->spec.needs.data)
        LIST_ADD(arena, named, data_name(arena, *reference));
    if (only_named && named.count == 0)
        return all;

    struct pushed_sources sources = pushed_sources_load(arena);

    FOR_EACH (source, sources) {
        const char *advice = !only_named || texts_have(named, source->name)
                                 ? pushed_advice(arena, &draft->scan, source)
                                 : NULL;

        if (advice)
            LIST_ADD(arena, all, advice);
    }
    return all;
}

/* This runs before any file is read, so that a data set that is in the folder by mistake costs no
 * time. */
static int refuse_large(struct arena *arena, const struct draft *draft, struct error *err)
{
    struct manifest changed = changed_files(arena, draft->scan.files, draft->earlier);
    int64_t bytes = manifest_bytes(changed);

    if (bytes - draft->spec.needs.environment.bytes <= LIMIT_UNASKED_UPLOAD || draft->may_be_large)
        return 0;

    const char *advice = texts_join(arena, advise_on_pushed(arena, draft, false), "\n");

    return fail(err, ERROR_TOO_LARGE,
                "this folder has %s of new files, and more than %s needs --large. Give that, or "
                "name what the job does not need in .berthignore. The biggest entries:%s%s%s",
                format_bytes(arena, bytes), format_bytes(arena, LIMIT_UNASKED_UPLOAD),
                biggest_entries(arena, draft->scan.start, changed), *advice ? "\n" : "", advice);
}

static int pack_credentials(struct session *session, struct draft *draft,
                            struct archive_members members, struct error *err)
{
    draft->spec.credentials = (struct credential_files){ 0 };
    if (members.count == 0)
        return 0;
    draft->credential_archive =
        credential_archive_pack(session->arena, draft->scan.root, members,
                                session->credentials.token, &draft->spec.credentials, err);
    return MIN(draft->credential_archive, 0);
}

static int read_files(struct arena *arena, struct draft *draft, struct manifest files,
                      struct error *err)
{
    const struct scan *scan = &draft->scan;
    struct progress progress = { "reading", scan->bytes };
    bool has_changed = changed_files(arena, files, draft->earlier).count > 0;

    if (scan->is_work_tree && draft->spec.git.commit
        && git_add_repository(arena, scan->root, draft->spec.git, &files, err) < 0)
        return -1;

    int result = manifest_fill(
        arena, scan->root, files, draft->earlier,
        &(struct byte_counter){ has_changed ? progress_update : NULL, &progress }, err);

    progress_end(&progress);
    if (result < 0)
        return fail(err, err->kind, "%s; try again, or name it in .berthignore", err->text);
    fetched_mark(arena, draft->fetched, scan->root, files);
    draft->index = piece_index_of(arena, scan->root, files);
    draft->spec.files = draft->index->tree.digest;
    if (has_changed || !manifest_equal(files, draft->earlier))
        last_manifest_save(arena, scan->root, files);
    return 0;
}

int draft_pack(struct session *session, struct draft *draft, struct error *err)
{
    struct arena *arena = session->arena;
    struct archive_members credentials = { 0 };
    struct manifest files = { 0 };

    if (!draft->scan.root || draft->index)
        return 0;
    draft->earlier = last_manifest_load(arena, draft->scan.root);
    draft->fetched = fetched_load(arena);
    if (refuse_large(arena, draft, err) < 0)
        return -1;

    struct texts advice = advise_on_pushed(arena, draft, true);

    FOR_EACH (note, advice)
        log_line("note: %s", *note);
    if (set_credentials_apart(arena, draft, draft->earlier, draft->fetched, &files, &credentials,
                              err)
            < 0
        || pack_credentials(session, draft, credentials, err) < 0)
        return -1;
    return files.count > 0 || draft->spec.git.commit ? read_files(arena, draft, files, err) : 0;
}

int draft_credential_paths(struct arena *arena, const struct draft *draft, struct texts *paths,
                           struct error *err)
{
    struct manifest earlier =
        draft->scan.root ? last_manifest_load(arena, draft->scan.root) : (struct manifest){ 0 };
    struct archive_members credentials = { 0 };

    *paths = (struct texts){ 0 };
    if (set_credentials_apart(arena, draft, earlier, fetched_load(arena), &(struct manifest){ 0 },
                              &credentials, err)
        < 0)
        return -1;
    for (size_t i = 0; i < MIN(credentials.count, LIMIT_CREDENTIAL_PATHS); i++)
        LIST_ADD(arena, *paths, credentials.items[i].path);
    return 0;
}

static int explain_conflict(struct error *err)
{
    return err->kind == ERROR_CONFLICT
               ? fail(err, ERROR_CONFLICT, "%s; try again, or name it in .berthignore", err->text)
               : -1;
}

static const char *tree_path(struct arena *arena, const struct draft *draft)
{
    return text_format(arena, "/v1/trees/%s?", draft->spec.files);
}

static const char *archive_path(struct arena *arena, const struct draft *draft)
{
    return text_format(arena, "/v1/snapshots/%s?", draft->spec.credentials.archive);
}

/* Nothing here says whether the server has this archive, so a small one goes every time. */
static int add_credentials(struct arena *arena, const struct draft *draft,
                           struct body_parts *uploads, struct error *err)
{
    struct bytes archive;

    if (file_read_at(arena, draft->credential_archive, 0, LARGEST_UNASKED_ARCHIVE + 1, &archive,
                     err)
        < 0)
        return -1;
    if (archive.size <= LARGEST_UNASKED_ARCHIVE)
        LIST_ADD(
            arena, *uploads,
            { text_format(arena, "%soffset=0&size=%zu", archive_path(arena, draft), archive.size),
              archive });
    return 0;
}

/* The server most likely has the pieces of the last submission, and lacks those that are new. */
static int add_new_pieces(struct arena *arena, const struct draft *draft,
                          struct body_parts *uploads, struct error *err)
{
    struct texts added = piece_index_added(arena, draft->index,
                                           piece_index_of(arena, draft->scan.root, draft->earlier));

    LIST_ADD(arena, *uploads, { text_format(arena, "%smore=0", tree_path(arena, draft)) });
    return piece_index_pack(arena, draft->index, added, &LIST_LAST(*uploads)->body, err) < 0
               ? explain_conflict(err)
               : 0;
}

static int give_upload(void *context, struct arena *arena, size_t number, struct body_part *upload,
                       struct error *err)
{
    *upload = ((const struct body_part *)context)[number];
    return 0;
}

int draft_first_uploads(struct arena *arena, const struct draft *draft, struct uploads *uploads,
                        struct error *err)
{
    struct body_parts parts = { 0 };

    if ((draft->scan.root && draft->spec.credentials.archive
         && add_credentials(arena, draft, &parts, err) < 0)
        || (draft->index && !manifest_equal(draft->index->files, draft->earlier)
            && add_new_pieces(arena, draft, &parts, err) < 0))
        return -1;
    *uploads = (struct uploads){ parts.count, give_upload, parts.items };
    return 0;
}

static int upload_tree(struct session *session, const struct draft *draft, struct error *err)
{
    struct progress progress = { "sending" };
    struct piece_upload upload = {
        session->client,          tree_path(session->arena, draft), draft->index,
        TEXTS(draft->spec.files), { progress_update, &progress },   progress_set_total,
    };
    int result = pieces_upload(&upload, err);

    progress_end(&progress);
    return result < 0 ? explain_conflict(err) : 0;
}

int draft_upload(struct session *session, struct draft *draft, struct error *err)
{
    if (!draft->scan.root) /* a rerun has only the digests */
        return fail(err, ERROR_REFUSED,
                    "the server no longer has that job's files; submit it from its folder again, "
                    "or give --current there");
    if (draft->spec.credentials.archive
        && transfer_upload(&(struct transfer){ session->client, archive_path(session->arena, draft),
                                               draft->credential_archive },
                           err)
               < 0)
        return -1;
    return draft->index ? upload_tree(session, draft, err) : 0;
}
