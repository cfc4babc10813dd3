#include "attempt/tidy.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attempt/gate.h"
#include "attempt/snapshot_cache.h"
#include "attempt/stage.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "signed/signed_runs.h"

#define GATE_LIFETIME_S (366 * DAY_S)
#define LONGEST_STAGING_S 3600

static bool changed_within(const char *path, int64_t seconds)
{
    struct stat status;

    return lstat(path, &status) == 0 && clock_now() / SECOND_MS - status.st_mtime < seconds;
}

/* PATH is an attempt's folder or its gate, and its name ends in the token. */
static bool is_old(const struct agent *agent, const char *path, int64_t keep_s)
{
    const char *name = path_base(path), *token = strchr(name, '-') ? strchr(name, '-') + 1 : name;
    struct arena arena = { 0 };
    const char *gate_path = batch_gate(&arena, agent->profile.work_dir, token);
    struct error unheeded;
    struct gate gate;
    bool old = is_hex(token, TOKEN_LENGTH) && !changed_within(path, keep_s)
               && !changed_within(gate_path, keep_s)
               && !changed_within(path_join(&arena, path, "work"), keep_s)
               && !agent_has_attempt(&arena, agent, token)
               && gate_read(&arena, gate_path, path, &gate, &unheeded) == 0
               && (gate.closed || gate.purged);

    arena_free(&arena);
    return old;
}

/* With a '/' at its end. */
static const char *real_folder(struct arena *arena, const char *path)
{
    return path_join(arena, text_or(path_real(arena, path), path), "");
}

static bool is_in_use(struct arena *arena, const char *path, struct texts in_use)
{
    const char *real = real_folder(arena, path);

    FOR_EACH (used, in_use)
        if (text_after(*used, real))
            return true;
    return false;
}

/* An old folder stays for as long as a newer job, as with --from, has it as its own. */
static void tidy(const struct agent *agent, const char *name, int64_t keep_s)
{
    struct arena arena = { 0 };
    const char *folder = path_join(&arena, agent->profile.work_dir, name);
    struct texts entries = { 0 }, old = { 0 }, in_use = { 0 };
    struct error err;

    folder_list(&arena, folder, &entries, &err); /* there may be none yet */
    FOR_EACH (entry, entries) {
        const char *path = path_join(&arena, folder, *entry);

        if (is_old(agent, path, keep_s))
            LIST_ADD(&arena, old, path);
        else
            LIST_ADD(&arena, in_use, real_folder(&arena, path_join(&arena, path, "work")));
    }
    FOR_EACH (path, old)
        if (!is_in_use(&arena, *path, in_use) && folder_remove(*path, &err) < 0)
            log_event(LOG_WARNING, NO_FIELDS, "%s", err.text);
    arena_free(&arena);
}

/* The first seat's file is written first and erased last, so it stands for all. */
void tidy_secrets(struct arena *arena, const char *folder)
{
    int64_t seats = 1;

    while (file_exists(batch_seat(arena, folder, seats)))
        seats++;
    while (seats-- > 0)
        unlink(path_join(arena, batch_seat(arena, folder, seats), SECRETS_FILE));
}

/* For an attempt that was dropped from the orders, or whose staging was cut off. One whose gate is
 * open may be another agent's, or may still start, so that is left for longer. */
static void sweep_secrets(const struct agent *agent)
{
    struct arena arena = { 0 };
    const char *jobs = path_join(&arena, agent->profile.work_dir, "jobs");
    struct error unheeded;
    struct texts names;
    struct gate gate;

    folder_list(&arena, jobs, &names, &unheeded);
    FOR_EACH (name, names) {
        const char *folder = path_join(&arena, jobs, *name), *token = strrchr(*name, '-');
        const char *path = path_join(&arena, folder, SECRETS_FILE);

        if (token && file_exists(path) && !changed_within(path, LONGEST_STAGING_S)
            && !agent_has_attempt(&arena, agent, token + 1)
            && gate_read(&arena, batch_gate(&arena, agent->profile.work_dir, token + 1), folder,
                         &gate, &unheeded)
                   == 0
            && (gate.closed || gate.purged || !changed_within(folder, DEFAULT_KEEP_S)))
            tidy_secrets(&arena, folder);
    }
    arena_free(&arena);
}

static void clear_shelf(const struct agent *agent)
{
    struct arena arena = { 0 };
    struct error unheeded;

    if (!changed_within(shelf_folder(&arena, agent), agent->profile.keep_s))
        folder_remove(shelf_folder(&arena, agent), &unheeded);
    arena_free(&arena);
}

void tidy_work_dir(const struct agent *agent)
{
    sweep_secrets(agent);
    runbook_tidy(agent);
    if (!agent->profile.keep_s)
        return;
    clear_shelf(agent);
    tidy(agent, "jobs", agent->profile.keep_s);
    tidy(agent, "gates", agent->profile.keep_s + GATE_LIFETIME_S);
}
