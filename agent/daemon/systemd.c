/* Autostart by systemd: a unit of the user's own service manager. */
#include <stdlib.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "daemon/autostart.h"
#include "daemon/daemon.h"

/* ConditionHost is there because login nodes share a home folder, and with it their units.
 * KillMode=process signals only the watchdog, since local jobs must outlive the agent. --saved-env
 * keeps a proxy's password out of the unit. */
static int render(struct arena *arena, const struct autostart *autostart, const char **text,
                  struct error *err)
{
    const struct agent *agent = autostart->agent;

    *text = text_format(arena,
                        "[Unit]\n"
                        "Description=Berth agent for %s\n"
                        "ConditionHost=%s\n"
                        "\n"
                        "[Service]\n"
                        "ExecStart=\"%s\" run --saved-env --dir \"%s\"\n"
                        "StandardError=append:%s\n"
                        "Restart=on-failure\n"
                        "RestartSec=60\n"
                        "KillMode=process\n"
                        "\n"
                        "[Install]\n"
                        "WantedBy=default.target\n",
                        agent->identity.cluster, agent->sender.host, autostart->program, agent->dir,
                        agent_path(arena, agent, AGENT_LOG));
    return 0;
}

static int find_unit(struct arena *arena, const struct autostart *autostart, const char **path,
                     struct error *err)
{
    const char *config = text_or(getenv("XDG_CONFIG_HOME"), "");

    return path_absolute(arena,
                         text_format(arena, "%s/systemd/user/%s.service",
                                     *config ? config : "~/.config", autostart->name),
                         path, err);
}

static int systemctl(struct arena *arena, struct texts words, struct error *err)
{
    struct texts argv = { 0 };

    texts_add_all(arena, &argv, TEXTS("systemctl", "--user"));
    texts_add_all(arena, &argv, words);
    return autostart_run(arena, argv, NULL, err);
}

static void advise_lingering(struct arena *arena)
{
    const char *user = text_or(getenv("USER"), "");

    if (!*user || !file_exists(path_join(arena, "/var/lib/systemd/linger", user)))
        log_line("warning: systemd stops it when you log out, unless you run "
                 "`loginctl enable-linger`.");
}

static int add(struct arena *arena, const struct autostart *autostart, const char *text,
               struct error *err)
{
    const char *path;

    if (find_unit(arena, autostart, &path, err) < 0
        || folder_make(arena, path_parent(arena, path), 0700, err) < 0
        || file_replace(arena, path, bytes_of(text), 0644, err) < 0)
        return -1;
    if (systemctl(arena, TEXTS("daemon-reload"), err) < 0
        || systemctl(arena, TEXTS("enable", path_base(path)), err) < 0) {
        unlink(path);
        return -1;
    }
    advise_lingering(arena);
    return 0;
}

/* First stops any agent that was started by hand. It would keep the lock from the unit's agent, and
 * `berth` would revive it. */
static int begin(struct arena *arena, const struct autostart *autostart, struct error *err)
{
    const char *unit = text_format(arena, "%s.service", autostart->name);

    if (daemon_end(arena, autostart->agent, err) < 0)
        return -1;
    return systemctl(arena, TEXTS("restart", unit), err);
}

static int remove_unit(struct arena *arena, const struct autostart *autostart, struct error *err)
{
    const char *path;

    if (find_unit(arena, autostart, &path, err) < 0)
        return -1;
    if (!file_exists(path))
        return 0;
    if (systemctl(arena, TEXTS("disable", "--now", path_base(path)), err) < 0)
        return -1;
    if (unlink(path) < 0)
        return fail_errno(err, "cannot remove %s", path);
    return systemctl(arena, TEXTS("daemon-reload"), err) < 0 ? -1 : 1;
}

const struct autostart_method systemd_autostart = { "systemd", render, add, remove_unit, begin };
