#include "output/progress.h"

#include <string.h>

#include "berth/base/clock.h"
#include "output/terminal.h"

#define REDRAW_MS 100
#define WIDEST_BAR 40

void progress_update(void *object, int64_t done)
{
    static const char full[WIDEST_BAR + 1] = "########################################";
    struct progress *progress = object;
    int64_t now = clock_steady();

    if ((progress->drawn_at && now - progress->drawn_at < REDRAW_MS && done < progress->total)
        || !is_terminal(stderr))
        return;
    struct arena arena = { 0 };
    int percent = (int)(100 * MIN(done, progress->total) / MAX(1, progress->total));
    const char *numbers =
        text_format(&arena, "%3d%% of %s", percent, format_bytes(&arena, progress->total));
    int room = terminal_width(stderr) - (int)(strlen(progress->label) + strlen(numbers))
               - (int)sizeof " [] ";
    int width = MAX(0, MIN(room, WIDEST_BAR));

    fprintf(stderr, "\r%s [%-*.*s] %s", progress->label, width, width * percent / 100, full,
            numbers);
    progress->drawn_at = now;
    arena_free(&arena);
}

void progress_set_total(void *progress, int64_t total)
{
    ((struct progress *)progress)->total = total;
}

void progress_end(struct progress *progress)
{
    if (progress->drawn_at)
        fputs("\r\x1b[K", stderr);
}
