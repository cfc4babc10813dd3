#include "files/git.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/os/file.h"
#include "berth/os/process.h"

#define PATIENCE_MS 3000 /* a large tree on a slow file system must not hold up the job */
#define LONGEST_LISTING_MS (300 * SECOND_MS) /* of what is ignored, which must be known */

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

/* It takes no lock, starts no file monitor, and fetches nothing. */
static int run_git(struct arena *arena, const char *folder, const char *question,
                   int64_t patience_ms, struct process_result *result, struct error *err)
{
    struct process git = {
        text_words(arena, text_format(arena, "git -c core.fsmonitor= %s", question), " "),
        .folder = folder, .dies_with_parent = true
    };
    struct texts inherited = process_environment(arena);

    texts_add_all(arena, &git.environment,
                  TEXTS("GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "LC_ALL=C"));
    FOR_EACH (variable, inherited) /* a hook of git sets these for its own repository */
        if (!texts_have(TEXTS("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OPTIONAL_LOCKS",
                              "GIT_ALLOW_PROTOCOL", "LC_ALL"),
                        text_until(arena, *variable, "=")))
            LIST_ADD(arena, git.environment, *variable);
    return process_run(arena, &git, patience_ms, result, err);
}

/* What it prints, or nothing if it takes too long. */
static const char *ask_git(struct arena *arena, const char *question)
{
    struct process_result result;
    struct error unheeded;

    return run_git(arena, NULL, question, PATIENCE_MS, &result, &unheeded) < 0 ? "" : result.out;
}

/* A folder is listed alone if it is ignored, and with its contents if only all of those are. The
 * repository is named, since git will not find one that a colleague owns; this question runs
 * nothing of its configuration. */
int git_add_ignored(struct arena *arena, const char *top, json_t *ignored, struct error *err)
{
    struct process_result result;

    if (run_git(arena, top,
                "--git-dir=.git --work-tree=. "
                "ls-files -z --others --ignored --exclude-standard --directory",
                LONGEST_LISTING_MS, &result, err)
        < 0)
        return err->kind == ERROR_NOT_FOUND ? 0
                                            : fail_within(err, "cannot ask git what it ignores");
    if (result.status != 0 && strstr(result.errors, "not a git repository"))
        return 0;
    if (result.status != 0)
        return fail(err, ERROR_REFUSED,
                    "cannot ask git what it ignores in %s, so nothing was sent: %s", top,
                    text_trim(arena, result.errors));
    for (const char *path = result.out, *end = path + result.out_size, *next; path < end;
         path = next) {
        size_t length = strlen(path);
        bool is_folder = length > 0 && path[length - 1] == '/';

        next = path + length + 1;
        if (!is_folder || next >= end || !text_after(next, path))
            json_object_set_new_nocheck(
                ignored, path_join(arena, top, arena_copy(arena, path, length - is_folder)),
                json_true());
    }
    return 0;
}

/* A file that is not tracked makes it dirty too: it travels with the job, and no commit has it. */
struct revision git_read_status(struct arena *arena, const char *status)
{
    struct texts lines = text_words(arena, status, "\n");
    struct revision revision = { 0 };

    FOR_EACH (line, lines) {
        revision.commit = text_or(text_after(*line, "# branch.oid "), revision.commit);
        revision.dirty |= **line != '#';
    }
    return revision;
}

struct revision git_revision(struct arena *arena)
{
    if (!git_top(arena, path_real(arena, ".")))
        return (struct revision){ 0 };
    const char *status = ask_git(arena, "status --porcelain=v2 --branch --untracked-files=normal");
    struct revision revision = git_read_status(arena, status);

    if (!revision.commit) /* too slow or too old to say more, so it is not known to be clean */
        revision =
            (struct revision){ text_trim(arena, ask_git(arena, "rev-parse --verify -q HEAD")),
                               true };
    return is_commit(revision.commit) ? revision : (struct revision){ 0 };
}
