#include "submit/upload.h"

#include <unistd.h>

#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "files/recall.h"
#include "output/progress.h"

/* The real paths of what links such as ".env -> conf/dev" lead to. */
static struct texts find_linked(struct arena *arena, const struct scan *scan)
{
    struct texts targets = { 0 };

    FOR_EACH (member, scan->members)
        if (member->kind == MEMBER_LINK && is_credential_file(member->path, bytes_of("")))
            LIST_ADD(arena, targets,
                     text_or(path_real(arena, path_join(arena, scan->root, member->path)), ""));
    return targets;
}

static int find_credentials(struct arena *arena, const struct scan *scan, struct indices *places,
                            struct error *err)
{
    struct texts linked = find_linked(arena, scan);

    FOR_EACH (member, scan->members) {
        if (member->kind != MEMBER_FILE)
            continue;
        int found =
            linked.count > 0 && texts_have(linked, path_join(arena, scan->root, member->path))
                ? 1
                : member_is_credential(scan->root, member, err);

        if (found < 0)
            return -1;
        if (found)
            LIST_ADD(arena, *places, member - scan->members.items);
    }
    return 0;
}

/* The members that are at the rising PLACES, or with WANTED false those that are not. */
static struct members pick(struct arena *arena, struct members all, struct indices places,
                           bool wanted)
{
    struct members picked = { 0 };

    for (size_t i = 0, next = 0; i < all.count; i++) {
        bool is_listed = next < places.count && places.items[next] == (int64_t)i;

        next += is_listed;
        if (is_listed == wanted)
            LIST_ADD(arena, picked, all.items[i]);
    }
    return picked;
}

static int pack_credentials(struct session *session, struct draft *draft, struct indices places,
                            struct error *err)
{
    struct members members = pick(session->arena, draft->scan.members, places, true);

    draft->spec.credentials = (struct credential_files){ 0 };
    if (members.count == 0)
        return 0;
    draft->credential_archive =
        credential_archive_pack(session->arena, draft->scan.root, members,
                                session->credentials.token, &draft->spec.credentials, err);
    return MIN(draft->credential_archive, 0);
}

static int pack_snapshot(struct arena *arena, struct draft *draft, struct packing *packing,
                         struct error *err)
{
    const struct scan *scan = &draft->scan;
    struct members members = pick(arena, scan->members, packing->credentials, false);
    struct progress progress = { "packing", scan->bytes };

    if (members.count == 0)
        return 0;
    draft->archive = file_open_temporary(arena, err);
    if (draft->archive < 0)
        return -1;
    int result = archive_pack(arena, scan->root, members, draft->archive, progress_update,
                              &progress, &packing->digest, err);

    progress_end(&progress);
    return result;
}

static int pack(struct session *session, struct draft *draft, struct error *err)
{
    struct packing packing = { 0 };

    if (find_credentials(session->arena, &draft->scan, &packing.credentials, err) < 0
        || pack_credentials(session, draft, packing.credentials, err) < 0
        || pack_snapshot(session->arena, draft, &packing, err) < 0)
        return -1;
    draft->spec.snapshot = packing.digest;
    packing_remember(session->arena, &draft->scan, &packing);
    return 0;
}

int draft_pack(struct session *session, struct draft *draft, struct error *err)
{
    struct packing packing;

    if (draft->scan.members.count == 0 || draft->spec.snapshot)
        return 0;
    if (!packing_recall(session->arena, &draft->scan, &packing))
        return pack(session, draft, err);
    draft->spec.snapshot = packing.digest;
    return pack_credentials(session, draft, packing.credentials, err);
}

int draft_credential_paths(struct arena *arena, const struct draft *draft, struct texts *paths,
                           struct error *err)
{
    struct indices places = { 0 };

    *paths = (struct texts){ 0 };
    if (find_credentials(arena, &draft->scan, &places, err) < 0)
        return -1;
    for (size_t i = 0; i < MIN(places.count, LIMIT_CREDENTIAL_PATHS); i++)
        LIST_ADD(arena, *paths, draft->scan.members.items[places.items[i]].path);
    return 0;
}

static int upload(struct session *session, int fd, const char *digest, struct error *err)
{
    if (!digest)
        return 0;
    const char *path = text_format(session->arena, "/v1/snapshots/%s?", digest);
    struct progress progress = { "sending", lseek(fd, 0, SEEK_END) };
    int result = transfer_upload(
        &(struct transfer){ session->client, path, fd, progress_update, &progress }, err);

    progress_end(&progress);
    return result;
}

int draft_upload(struct session *session, struct draft *draft, struct error *err)
{
    if (draft->scan.members.count == 0) /* a rerun has only the digests */
        return fail(err, ERROR_REFUSED,
                    "the server no longer has that job's files; submit it from its folder again");
    if ((!draft->archive && pack(session, draft, err) < 0)
        || upload(session, draft->credential_archive, draft->spec.credentials.archive, err) < 0)
        return -1;
    return upload(session, draft->archive, draft->spec.snapshot, err);
}
