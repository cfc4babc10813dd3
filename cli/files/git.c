#include "files/git.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "client/session.h"

#define PATIENCE_MS 3000 /* a large tree on a slow file system must not delay a submission */
#define LONGEST_LISTING_MS (300 * SECOND_MS) /* a job cannot be sent without the listing */

const char *git_top(struct arena *arena, const char *folder)
{
    for (; folder; folder = path_parent(arena, folder)) {
        if (file_exists(path_join(arena, folder, ".git")))
            return folder;
        if (text_equal(folder, "/"))
            break;
    }
    return NULL;
}

/* Git is set up to take no lock, start no file monitor or hook, and fetch nothing. */
static struct process git_process(struct arena *arena, const char *folder, const char *arguments)
{
    const char *line =
        text_format(arena, "git -c core.fsmonitor= -c core.hooksPath=/dev/null %s", arguments);
    struct process git = { text_words(arena, line, " "), .folder = folder,
                           .dies_with_parent = true };
    struct texts inherited = process_environment(arena);

    texts_add_all(arena, &git.environment,
                  TEXTS("GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "LC_ALL=C"));
    FOR_EACH (variable, inherited) /* in a git hook, GIT_* names the hook's repository */
        if (!texts_have(TEXTS("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OPTIONAL_LOCKS",
                              "GIT_ALLOW_PROTOCOL", "LC_ALL"),
                        text_until(arena, *variable, "=")))
            LIST_ADD(arena, git.environment, *variable);
    return git;
}

/* Returns what git prints, or "" if git cannot be run or takes too long. */
static const char *git_output(struct arena *arena, const char *arguments)
{
    struct process_result result;
    struct process git = git_process(arena, NULL, arguments);
    struct error ignored;

    return process_run(arena, &git, PATIENCE_MS, &result, &ignored) < 0 ? "" : result.out;
}

/* Runs `git ls-files`. --git-dir is given because git refuses to discover a repository that another
 * user owns; that is safe, since ls-files here runs no program that the repository's configuration
 * names. Returns 0 if there is no git or no repository. Git exits with 128 for every fatal error,
 * so only its message, in the C locale, tells that there is no repository. */
static int list_paths(struct arena *arena, const char *top, const char *which,
                      struct process_result *result, struct error *err)
{
    struct process git = git_process(
        arena, top, text_format(arena, "--git-dir=.git --work-tree=. ls-files -z %s", which));

    if (process_run(arena, &git, LONGEST_LISTING_MS, result, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0
                                            : fail_within(err, "cannot ask git what it ignores");
    if (result->status != 0 && !strstr(result->errors, "not a git repository"))
        return fail(err, ERROR_REFUSED,
                    "cannot ask git what it ignores in %s, so nothing was sent: %s", top,
                    text_trim(arena, result->errors));
    return result->status == 0;
}

/* Adds the paths of git's LISTING to IGNORED. Git lists an ignored folder without its contents. If
 * a folder is not ignored but all of its contents are, git lists both the folder and the contents,
 * and then only the contents are added. */
static void add_ignored(struct arena *arena, const char *top, const struct process_result *listing,
                        json_t *ignored)
{
    for (const char *path = listing->out, *end = path + listing->out_size, *next; path < end;
         path = next) {
        size_t length = strlen(path);
        bool is_folder = length > 0 && path[length - 1] == '/';

        next = path + length + 1;
        if (!is_folder || next >= end || !text_after(next, path))
            json_object_set_new_nocheck(
                ignored, path_join(arena, top, arena_copy(arena, path, length - is_folder)),
                json_true());
    }
}

int git_add_paths(struct arena *arena, const char *top, struct git_paths *paths, struct error *err)
{
    struct process_result ignored, tracked;
    int found =
        list_paths(arena, top, "--others --ignored --exclude-standard --directory", &ignored, err);

    if (found <= 0 || (found = list_paths(arena, top, "--cached", &tracked, err)) <= 0)
        return found;
    add_ignored(arena, top, &ignored, paths->ignored);
    for (const char *path = tracked.out; path < tracked.out + tracked.out_size;
         path += strlen(path) + 1)
        for (const char *whole = path_join(arena, top, path);
             strlen(whole) > strlen(top) && !json_object_get(paths->tracked, whole);
             whole = path_parent(arena, whole))
            json_object_set_new_nocheck(paths->tracked, whole, json_true());
    return 1;
}

/* The files that git makes for a job's repository, in the order in which they are made. */
static const char *const generated_files[] = { "index", "objects/pack/pack-berth.pack",
                                               "objects/pack/pack-berth.idx" };

/* OUTPUT, unless it is NULL, is the file that gets git's standard output. */
static int run_step(struct arena *arena, struct process git, const char *output, struct error *err)
{
    struct process_result result;

    if ((output && (git.output_fd = file_open(arena, output, O_WRONLY | O_CREAT, 0600, err)) < 0)
        || process_run(arena, &git, LONGEST_LISTING_MS, &result, err) < 0)
        return -1;
    return result.status == 0 ? 0 : fail(err, ERROR_REFUSED, "%s", text_trim(arena, result.errors));
}

static int make_repository(struct arena *arena, const char *top, const char *commit,
                           const char *folder, struct error *err)
{
    const char *objects = path_join(arena, folder, "list"),
               *pack = path_join(arena, folder, generated_files[1]);
    struct process read =
        git_process(arena, top,
                    text_format(arena,
                                "-c core.splitIndex=false -c core.sparseCheckout=false -c "
                                "index.sparse=false read-tree %s",
                                commit));
    struct process list = git_process(
        arena, top,
        text_format(arena, "rev-list --objects --filter=blob:none --no-walk %s", commit));
    struct process packer = git_process(arena, top, "pack-objects -q --stdout --threads=1");
    struct process indexer = git_process(arena, top, "index-pack");

    LIST_ADD(arena, read.environment,
             text_format(arena, "GIT_INDEX_FILE=%s/%s", folder, generated_files[0]));
    LIST_ADD(arena, indexer.argv, pack);
    if (folder_make(arena, path_parent(arena, pack), 0700, err) < 0
        || run_step(arena, read, NULL, err) < 0 || run_step(arena, list, objects, err) < 0
        || (packer.input_fd = file_open(arena, objects, O_RDONLY, 0, err)) < 0
        || run_step(arena, packer, pack, err) < 0)
        return -1;
    return run_step(arena, indexer, NULL, err);
}

static int read_generated(struct arena *arena, const char *folder, struct bytes *contents,
                          struct error *err)
{
    for (size_t i = 0; i < COUNT(generated_files); i++)
        if (file_read(arena, path_join(arena, folder, generated_files[i]), GIB, &contents[i], err)
            < 0)
            return -1;
    return 0;
}

/* The files that git makes are cached for the next job of the same commit. Work trees are hashed to
 * 16 cache folders, each of which keeps one commit, so the cache needs no cleaning. */
static int load_or_make(struct arena *arena, const char *top, const char *commit,
                        struct bytes *contents, struct error *err)
{
    const char *state = state_folder(arena), *temporary = getenv("TMPDIR");
    const char *cache = text_format(arena, "%s/git-%.1s", text_or(state, "/nonexistent"),
                                    digest_of(arena, bytes_of(top)));
    const char *kept = path_join(arena, cache, commit),
               *name = text_format(arena, "berth-git-%s", random_hex(arena, 12));
    struct arena open_files = { 0 };
    struct error ignored; /* without the cache, the files are made again */

    if (read_generated(arena, kept, contents, &ignored) == 0)
        return 0;

    const char *building = path_join(
        arena,
        state && folder_make(arena, state, 0700, &ignored) == 0 && access(state, W_OK) == 0 ? state
        : temporary && *temporary ? temporary
                                  : "/tmp",
        name);
    int result = make_repository(&open_files, top, commit, building, err) < 0
                     ? -1
                     : read_generated(arena, building, contents, err);

    arena_free(&open_files);
    if (result < 0 || !state || folder_remove(cache, &ignored) < 0
        || folder_make(arena, cache, 0700, &ignored) < 0 || rename(building, kept) < 0)
        folder_remove(building, &ignored);
    return result;
}

static void add_generated(struct arena *arena, struct manifest *files, const char *name,
                          struct bytes contents)
{
    LIST_ADD(arena, *files,
             { path_join(arena, ".git", name), .mode = 0644, .size = (int64_t)contents.size,
               .contents = contents });
}

int git_add_repository(struct arena *arena, const char *top, struct revision revision,
                       struct manifest *files, struct error *err)
{
    const char *commit = text_format(arena, "%s\n", revision.commit);
    const char *branch =
        revision.branch && *revision.branch != '(' && path_stays_inside(revision.branch)
            ? path_join(arena, "refs/heads", revision.branch)
            : NULL;
    struct bytes contents[COUNT(generated_files)];

    if (load_or_make(arena, top, revision.commit, contents, err) < 0)
        return fail_within(err, "git cannot give the commit of %s", top);
    for (size_t i = 0; i < COUNT(generated_files); i++)
        add_generated(arena, files, generated_files[i], contents[i]);
    add_generated(
        arena, files, "config",
        bytes_of(
            is_hex(revision.commit, 64)
                ? "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
                : "[core]\n\trepositoryformatversion = 0\n"));
    add_generated(arena, files, "shallow", bytes_of(commit));
    add_generated(arena, files, "HEAD",
                  bytes_of(branch ? text_format(arena, "ref: %s\n", branch) : commit));
    if (branch)
        add_generated(arena, files, branch, bytes_of(commit));
    LIST_ADD(arena, *files, { ".git/refs", FILE_FOLDER, .mode = 0777 });
    manifest_sort(files);
    return 0;
}

/* An untracked file also makes the revision dirty: the job gets that file, and no commit has it. */
struct revision git_read_status(struct arena *arena, const char *status)
{
    struct texts lines = text_words(arena, status, "\n");
    struct revision revision = { 0 };

    FOR_EACH (line, lines) {
        revision.commit = text_or(text_after(*line, "# branch.oid "), revision.commit);
        revision.branch = text_or(text_after(*line, "# branch.head "), revision.branch);
        revision.dirty |= **line != '#';
    }
    return revision;
}

struct revision git_revision(struct arena *arena)
{
    if (!git_top(arena, path_real(arena, ".")))
        return (struct revision){ 0 };
    const char *status =
        git_output(arena, "status --porcelain=v2 --branch --untracked-files=normal");
    struct revision revision = git_read_status(arena, status);

    if (!revision.commit) /* git was too slow or too old for `status`, so assume dirty */
        revision =
            (struct revision){ text_trim(arena, git_output(arena, "rev-parse --verify -q HEAD")),
                               true };
    return is_commit(revision.commit) ? revision : (struct revision){ 0 };
}
