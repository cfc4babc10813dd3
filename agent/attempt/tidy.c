#include "attempt/tidy.h"

#include <string.h>
#include <sys/stat.h>

#include "attempt/gate.h"
#include "attempt/secrets.h"
#include "attempt/snapshot_cache.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "signed/signed_runs.h"

#define UNRUN_LIFETIME_S (7 * DAY_S)
#define CACHE_LIFETIME_S (30 * DAY_S)
#define GATE_LIFETIME_S (366 * DAY_S)
#define LONGEST_STAGING_S 3600
#define LONGEST_WAIT_S (30 * DAY_S) /* in a queue, of an attempt that nobody follows */

static bool is_older(const struct stat *status, int64_t seconds)
{
    return clock_now() / SECOND_MS - status->st_mtime >= seconds;
}

/* Whatever cannot be read counts as new, here and below. */
static bool is_unchanged_for(const char *path, int64_t seconds)
{
    struct stat status;

    return lstat(path, &status) == 0 && is_older(&status, seconds);
}

static bool is_all_unchanged_for(const char *path, int64_t seconds)
{
    struct arena arena = { 0 };
    struct texts names = { 0 };
    struct error ignored;
    struct stat status;
    bool old = lstat(path, &status) == 0 && is_older(&status, seconds)
               && (!S_ISDIR(status.st_mode) || folder_list(&arena, path, &names, &ignored) == 0);

    for (size_t i = 0; old && i < names.count; i++)
        old = is_all_unchanged_for(path_join(&arena, path, names.items[i]), seconds);
    arena_free(&arena);
    return old;
}

/* PATH is an attempt's folder or its gate, and its name ends in the token. NULL for any other. */
static const char *token_of(const char *path)
{
    const char *name = path_base(path), *token = strchr(name, '-') ? strchr(name, '-') + 1 : name;

    return is_hex(token, TOKEN_LENGTH) ? token : NULL;
}

/* Reads its gate, unless the agent still follows the attempt. */
static bool read_left_gate(struct arena *arena, const struct agent *agent, const char *path,
                           struct gate *gate)
{
    struct error ignored;

    return !agent_has_attempt(arena, agent, token_of(path))
           && gate_read(arena, batch_gate(arena, agent->profile.work_dir, token_of(path)), path,
                        gate, &ignored)
                  == 0;
}

static bool is_over(struct arena *arena, const struct agent *agent, const char *path)
{
    struct gate gate;

    return read_left_gate(arena, agent, path, &gate) && (gate.closed || gate.purged);
}

/* For an attempt that was dropped from the orders, or whose staging was cut off. One whose gate is
 * open may be another agent's, or may still start, so that is left for longer. */
static void sweep_secrets(struct arena *arena, const struct agent *agent, const char *folder)
{
    struct gate gate;

    if (is_unchanged_for(path_join(arena, folder, SECRETS_FILE), LONGEST_STAGING_S)
        && read_left_gate(arena, agent, folder, &gate)
        && (gate.closed || gate.purged || is_unchanged_for(folder, LONGEST_WAIT_S)))
        secrets_erase(arena, folder);
}

/* Only its gate can prove that. The start record spares reading the gates of all that ran. */
static bool never_ran(struct arena *arena, const struct agent *agent, const char *folder)
{
    struct gate gate;

    return !file_exists(path_join(arena, folder, "start.0"))
           && read_left_gate(arena, agent, folder, &gate) && gate.closed && !gate.purged
           && gate.passages.count == 0 && is_all_unchanged_for(folder, UNRUN_LIFETIME_S);
}

static bool has_expired(struct arena *arena, const struct agent *agent, const char *folder)
{
    int64_t keep_s = agent->profile.keep_s;
    struct error ignored;
    const char *gate = batch_gate(arena, agent->profile.work_dir, token_of(folder));

    return keep_s && is_unchanged_for(folder, keep_s)
           && (is_unchanged_for(gate, keep_s) || file_check(gate, &ignored) == 0)
           && is_over(arena, agent, folder) && is_all_unchanged_for(folder, keep_s);
}

/* With a '/' at its end. */
static const char *real_folder(struct arena *arena, const char *path)
{
    return path_join(arena, text_or(path_real(arena, path), path), "");
}

static bool holds_any(struct arena *arena, const char *folder, struct texts real_paths)
{
    const char *real = real_folder(arena, folder);

    FOR_EACH (path, real_paths)
        if (text_after(*path, real))
            return true;
    return false;
}

static bool remove_or_warn(const char *path)
{
    struct error err;
    bool removed = folder_remove(path, &err) == 0;

    if (!removed)
        log_event(LOG_WARNING, NO_FIELDS, "%s", err.text);
    return removed;
}

/* The paths of the attempts in jobs/ or gates/. None if they cannot all be listed. */
static struct texts list_attempts(struct arena *arena, const struct agent *agent, const char *name)
{
    const char *folder = path_join(arena, agent->profile.work_dir, name);
    struct texts names, paths = { 0 };
    struct error ignored; /* there may be none yet */

    if (folder_list(arena, folder, &names, &ignored) < 0)
        return paths;
    FOR_EACH (each, names)
        if (token_of(*each))
            LIST_ADD(arena, paths, path_join(arena, folder, *each));
    return paths;
}

/* A folder that is due still stays while one that is not due, as with --from, leads into it. */
static void tidy_jobs(struct arena *arena, const struct agent *agent, struct texts folders,
                      struct folder_use use, struct texts *expired)
{
    struct texts due = { 0 }, staying = { 0 }, in_use = { 0 };

    FOR_EACH (folder, folders) {
        struct arena scratch = { 0 };

        sweep_secrets(&scratch, agent, *folder);
        struct texts *list =
            (has_expired(&scratch, agent, *folder) || never_ran(&scratch, agent, *folder))
                    && !texts_have(use.tokens, token_of(*folder))
                ? &due
                : &staying;

        LIST_ADD(arena, *list, *folder);
        arena_free(&scratch);
    }
    if (due.count == 0)
        return;
    FOR_EACH (folder, staying)
        LIST_ADD(arena, in_use, real_folder(arena, path_join(arena, *folder, "work")));
    FOR_EACH (path, use.paths)
        LIST_ADD(arena, in_use, real_folder(arena, *path));
    FOR_EACH (folder, due)
        if (!holds_any(arena, *folder, in_use) && remove_or_warn(*folder))
            LIST_ADD(arena, *expired, token_of(*folder));
}

static void tidy_gates(const struct agent *agent)
{
    struct arena arena = { 0 };
    struct texts gates = list_attempts(&arena, agent, "gates");

    FOR_EACH (gate, gates) {
        struct arena scratch = { 0 };

        if (is_unchanged_for(*gate, GATE_LIFETIME_S) && is_over(&scratch, agent, *gate))
            remove_or_warn(*gate);
        arena_free(&scratch);
    }
    arena_free(&arena);
}

int64_t tidy_work_dir(struct arena *arena, const struct agent *agent, struct folder_use use,
                      struct texts *expired)
{
    struct texts folders = list_attempts(arena, agent, "jobs"), cached = { 0 };
    const char *cache = shelf_folder(arena, agent);
    struct error ignored; /* there may be none yet */

    tidy_jobs(arena, agent, folders, use, expired);
    tidy_gates(agent);
    runbook_tidy(agent);
    folder_list(arena, cache, &cached, &ignored);
    FOR_EACH (name, cached)
        if (is_unchanged_for(path_join(arena, cache, *name), CACHE_LIFETIME_S))
            remove_or_warn(path_join(arena, cache, *name));
    return (int64_t)folders.count;
}
