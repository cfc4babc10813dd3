#include "daemon/autostart.h"

#include "scheduler/command.h"

int autostart_run(struct arena *arena, struct texts argv, const char **out, struct error *err)
{
    struct process process = { argv };
    struct texts environment = process_environment(arena);
    struct process_result result;

    LIST_ADD(arena, process.environment, "LC_ALL=C");
    FOR_EACH (variable, environment)
        if (!text_after(*variable, "LC_ALL="))
            LIST_ADD(arena, process.environment, *variable);
    if (process_run(arena, &process, SCHEDULER_TIMEOUT_MS, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return fail(err, ERROR_REFUSED, "%s", scheduler_error_text(arena, argv.items[0], &result));
    if (out)
        *out = result.out;
    return 0;
}
