#include "berth/os/log.h"
#include "commands/commands.h"
#include "output/terminal.h"
#include "submit/sign.h"

static int key(struct invocation *call, struct error *err)
{
    struct signer signer;

    if (signer_load(call->arena, true, &signer, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena,
                          json_keep(call->arena, json_pack("{ss}", "key", signer.key)));
    printf("signers: [%s]\n", signer.key);
    log_line("Put that line into an agent's agent.yaml and restart it, or join with:\n"
             "  berth-agent join INVITE --signer %s",
             signer.key);
    return 0;
}

const struct command key_command = {
    .name = "key",
    .summary = "Print the line that makes an agent run only what you signed",
    .details = "The first time, it makes your key, as $XDG_CONFIG_HOME/berth/signing.key.\n"
               "Whoever takes over the server cannot run code of their own on such an agent.",
    .example = "berth key | ssh yen 'cat >>.berth-agent/agent.yaml'",
    .has_json = true,
    .run = key,
};
