#include "files/git.h"

#include "berth/os/file.h"
#include "berth/os/process.h"

#define PATIENCE_MS 3000 /* a large tree on a slow file system must not hold up the job */

/* This saves most jobs outside a repository the start of a program. */
static bool is_in_repository(struct arena *arena)
{
    for (const char *folder = path_real(arena, "."); folder; folder = path_parent(arena, folder)) {
        if (file_exists(path_join(arena, folder, ".git")))
            return true;
        if (text_equal(folder, "/"))
            break;
    }
    return false;
}

/* What it prints, or nothing if it takes too long. It takes no lock, and starts no file monitor. */
static const char *ask_git(struct arena *arena, const char *question)
{
    const char *line =
        text_format(arena, "git --no-optional-locks -c core.fsmonitor= %s", question);
    struct process git = { text_words(arena, line, " "), process_environment(arena),
                           .dies_with_parent = true };
    struct process_result result;
    struct error unheeded;

    return process_run(arena, &git, PATIENCE_MS, &result, &unheeded) < 0 ? "" : result.out;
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
    if (!is_in_repository(arena))
        return (struct revision){ 0 };
    const char *status = ask_git(arena, "status --porcelain=v2 --branch --untracked-files=normal");
    struct revision revision = git_read_status(arena, status);

    if (!revision.commit) /* too slow or too old to say more, so it is not known to be clean */
        revision =
            (struct revision){ text_trim(arena, ask_git(arena, "rev-parse --verify -q HEAD")),
                               true };
    return is_commit(revision.commit) ? revision : (struct revision){ 0 };
}
