#include "daemon/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"

static const char *linked_program(struct arena *arena, const struct agent *agent)
{
    return agent_path(arena, agent, PROGRAMS_LINK "/bin/berth-agent");
}

const char *programs_lasting_path(struct arena *arena, const struct agent *agent)
{
    const char *linked = linked_program(arena, agent), *self = process_self(arena);

    return text_equal(path_real(arena, linked), self) ? linked : self;
}

static void note_first(struct programs_watch *watch)
{
    if (!realpath(watch->linked, watch->first))
        watch->first[0] = '\0';
}

struct programs_watch programs_watch(struct arena *arena, const struct agent *agent, int lock)
{
    struct programs_watch watch = { agent->dir, linked_program(arena, agent), process_self(arena),
                                    .lock = lock };

    note_first(&watch);
    return watch;
}

bool programs_have_changed(const struct programs_watch *watch)
{
    char now[PATH_MAX];

    return realpath(watch->linked, now) && !text_equal(now, watch->first)
           && !text_equal(now, watch->self);
}

/* An exec keeps the pid, which systemd or the scheduler is watching. It keeps the lock too, so that
 * `stop` and `revive` never find the agent gone. */
void programs_run_new(struct programs_watch *watch, const sigset_t *mask)
{
    sigset_t blocked;

    fcntl(watch->lock, F_SETFD, 0);
    sigprocmask(SIG_SETMASK, mask, &blocked);
    execl(watch->linked, watch->linked, "run", "--dir", watch->dir, (char *)NULL);
    log_event(LOG_WARNING, NO_FIELDS, "cannot run %s, so the old programs go on: %s", watch->linked,
              strerror(errno));
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    note_first(watch);
}
