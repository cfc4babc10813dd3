#include "berth/wire/web.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/terminal.h"

struct settings {
    struct new_link link;
    bool print, sign_out;
};

/* The programs to try. $BROWSER is a list, separated by colons. xdg-open is added only if there is
 * a desktop, which an ssh session usually lacks. */
static struct texts browsers(struct arena *arena)
{
    struct texts programs = text_words(arena, text_or(getenv("BROWSER"), ""), ":");

    if (*text_or(getenv("DISPLAY"), "") || *text_or(getenv("WAYLAND_DISPLAY"), ""))
        LIST_ADD(arena, programs, "xdg-open");
    return programs;
}

/* Writes a private page that redirects to the sign-in URL, and returns its path. The browser is
 * given this path and not the URL, since every account on a machine can read a program's arguments.
 * The page is not put in a hidden folder, because a sandboxed browser could not read it there. It
 * is removed after a minute. */
static const char *write_page(struct arena *arena, const char *url)
{
    const char *path = text_format(arena, "%s/berth-sign-in-%s.html",
                                   text_or(getenv("HOME"), "/tmp"), random_hex(arena, 8));
    const char *page = text_format(
        arena, "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url=%s\">\n", url);
    struct process remover = { TEXTS("/bin/sh", "-c", "sleep 60; rm -f \"$0\"", path),
                               process_variables(arena, TEXTS("PATH")), .folder = "/" };
    struct error ignored; /* the link is printed instead */

    if (strpbrk(url, "\"<&") || file_write(path, bytes_of(page), 0600, &ignored) < 0)
        return NULL;
    process_start(arena, &remover, &ignored);
    return path;
}

static bool open_in_browser(struct arena *arena, const char *url)
{
    struct texts programs = browsers(arena);
    const char *page = programs.count > 0 ? write_page(arena, url) : NULL;

    if (!page)
        return false;
    FOR_EACH (program, programs) {
        struct process browser = { TEXTS(*program, page), process_environment(arena) };
        struct error ignored; /* the next program in the list may exist */

        /* The program is not waited for, since it may be the browser itself. */
        if (process_start(arena, &browser, &ignored) > 0)
            return true;
    }
    return false;
}

static int sign_out(struct session *session, struct error *err)
{
    if (session_call(session, &(struct call){ "POST", "/v1/session/end" }, err) < 0)
        return -1;
    log_line("All of your browsers are signed out.");
    return 0;
}

static int web(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct session session;
    struct link link;
    struct call post = { "POST", "/v1/session/links",
                         record_to_json(arena, &new_link_schema, &settings->link),
                         .schema = &link_schema, .record = &link };

    if (settings->sign_out && (settings->print || settings->link.read_only || call->json))
        return fail(err, ERROR_USAGE, "--sign-out makes no link, so it takes no other option");
    if (session_open(arena, &session, err) < 0)
        return -1;
    if (settings->sign_out)
        return sign_out(&session, err);
    if (session_call(&session, &post, err) < 0)
        return -1;

    /* The sign-in code follows a '#'. A browser does not send that part of a URL, so the code
     * reaches no server's log and no preview of the link. */
    const char *url = text_format(arena, "%s/#/sign-in/%s", client_url(session.client),
                                  url_escape(arena, text_or(link.code, "")));

    if (call->json)
        return print_json(arena, json_keep(arena, json_pack("{ss}", "link", url)));
    if (!settings->print && open_in_browser(arena, url)) {
        log_line("Opening %s. If no window appears, `berth web --print` gives a link.",
                 client_url(session.client));
    } else {
        puts(url);
        log_line("Open this in a browser. It signs in as you, once, within " LINK_LIFETIME ".");
    }
    if (session.credentials.authority)
        log_line("The lab signs its own certificate, so a browser may warn about it at first.");
    return 0;
}

static const struct flag flags[] = {
    { "--print", NULL, NULL, AT(print), "print the link, for another computer or a phone" },
    { "--read-only", NULL, NULL, AT(link.read_only),
      "for a wall screen: that browser can look, and change nothing" },
    { "--sign-out", NULL, NULL, AT(sign_out), "sign out all of your browsers" },
    { 0 },
};

const struct command web_command = {
    .name = "web",
    .summary = "Open the dashboard, signed in",
    .details = "It starts $BROWSER, or else the desktop's. With neither, it prints the link.",
    .example = "berth web\n  berth web --print --read-only",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = web,
};
