#include "spawn/ssh.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/process.h"

#define CONTROL_TIMEOUT_MS 10000

int ssh_target_find(struct arena *arena, const struct login_node *login, const char *chosen,
                    struct ssh_target *target, struct error *err)
{
    const char *me = process_account(arena);
    struct utsname machine;

    uname(&machine);
    *target = (struct ssh_target){ chosen };
    if (chosen
        || (me && text_equal(login->host, machine.nodename) && text_equal(login->account, me)))
        return 0;
    target->destination =
        text_or(login->ssh,
                text_format(arena, "%s@%s", text_or(login->account, ""), text_or(login->host, "")));
    if (!is_site_word(target->destination) || *target->destination == '-'
        || *target->destination == '@')
        return fail(err, ERROR_INVALID,
                    "the agent names no login node that ssh could reach; give --ssh");
    return 0;
}

static void remove_folder(void *path)
{
    struct error ignored;

    folder_remove(path, &ignored);
}

int ssh_allow_tunnels(struct arena *arena, struct ssh_target *target, struct error *err)
{
    /* A socket's path must be short. */
    char *folder = (char *)text_copy(arena, "/tmp/berth-ssh-XXXXXX");

    if (!mkdtemp(folder))
        return fail_errno(err, "cannot make a folder in /tmp");
    arena_defer(arena, remove_folder, folder);
    target->socket = path_join(arena, folder, "control");
    return 0;
}

static struct texts words_for(struct arena *arena, const struct ssh_target *target,
                              const char *command)
{
    struct texts words = { 0 };

    texts_add_all(arena, &words, target->destination ? TEXTS("ssh", "-t") : TEXTS("bash", "-c"));
    if (target->destination && target->socket)
        texts_add_all(arena, &words, TEXTS("-M", "-S", target->socket, "-o", "ControlPersist=no"));
    if (target->destination && target->tunnel)
        texts_add_all(arena, &words, TEXTS("-L", target->tunnel, "-o", "ExitOnForwardFailure=yes"));
    if (target->destination)
        LIST_ADD(arena, words, target->destination);
    LIST_ADD(arena, words, command);
    return words;
}

const char *ssh_describe(struct arena *arena, const struct ssh_target *target, const char *command)
{
    struct texts words = words_for(arena, target, command);

    FOR_EACH (word, words)
        *word = text_quote(arena, *word);
    return target->destination ? texts_join(arena, words, " ") : command;
}

pid_t ssh_start(struct arena *arena, const struct ssh_target *target, const char *command,
                struct error *err)
{
    struct process process = { words_for(arena, target, command), process_environment(arena),
                               .in_foreground = true };

    return process_start(arena, &process, err);
}

int ssh_add_tunnel(struct arena *arena, const struct ssh_target *target, const char *tunnel,
                   struct error *err)
{
    struct process ssh = {
        TEXTS("ssh", "-S", target->socket, "-O", "forward", "-L", tunnel, target->destination),
        process_environment(arena),
    };
    struct process_result result;

    if (process_run(arena, &ssh, CONTROL_TIMEOUT_MS, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return fail(err, ERROR_REFUSED, "ssh cannot forward the port; is it in use here? (%s)",
                    text_until(arena, result.errors, "\r\n"));
    return 0;
}
