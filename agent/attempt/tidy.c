#include "attempt/tidy.h"

#include <string.h>
#include <sys/stat.h>

#include "attempt/gate.h"
#include "attempt/submission.h"
#include "berth/batch.h"
#include "berth/clock.h"
#include "berth/crypto.h"
#include "berth/file.h"
#include "berth/log.h"

#define GATE_LIFETIME_S (366 * DAY_S)

static bool changed_within(const char *path, int64_t seconds)
{
    struct stat status;

    return lstat(path, &status) == 0 && clock_now() / SECOND_MS - status.st_mtime < seconds;
}

static void remove_if_old(const struct agent *agent, const char *path, const char *token,
                          int64_t keep_s)
{
    struct arena arena = { 0 };
    const char *gate_path = batch_gate(&arena, agent->profile.work_dir, token);
    struct error err;
    struct gate gate;

    /* A job that goes on in this folder touches its batch file. */
    bool is_old = !changed_within(path, keep_s) && !changed_within(gate_path, keep_s)
                  && !changed_within(path_join(&arena, path, "batch"), keep_s)
                  && !changed_within(path_join(&arena, path, "work"), keep_s);

    if (is_old && !submission_exists(&arena, agent, token)
        && gate_read(&arena, gate_path, path, &gate, &err) == 0 && (gate.closed || gate.purged)
        && folder_remove(path, &err) < 0)
        log_line("%s", err.text);
    arena_free(&arena);
}

static void tidy(const struct agent *agent, const char *name, int64_t keep_s)
{
    struct arena arena = { 0 };
    const char *folder = path_join(&arena, agent->profile.work_dir, name);
    struct error unheeded; /* there may be none yet */
    struct texts entries = { 0 };

    folder_list(&arena, folder, &entries, &unheeded);
    FOR_EACH (entry, entries) {
        const char *token = strchr(*entry, '-') ? strchr(*entry, '-') + 1 : *entry;

        if (is_hex(token, TOKEN_LENGTH))
            remove_if_old(agent, path_join(&arena, folder, *entry), token, keep_s);
    }
    arena_free(&arena);
}

void tidy_work_dir(const struct agent *agent)
{
    if (!agent->profile.keep_s)
        return;
    tidy(agent, "jobs", agent->profile.keep_s);
    tidy(agent, "gates", agent->profile.keep_s + GATE_LIFETIME_S);
}
