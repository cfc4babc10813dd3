#include "notify/mail.h"

#include <inttypes.h>
#include <string.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/process.h"

#define USUAL_SENDMAIL "/usr/sbin/sendmail" /* which is not on most accounts' PATH */
#define LONGEST_LINE 76
#define WORD_BYTES 39 /* so that an encoded word fits in LONGEST_LINE */
#define LONGEST_COMPLAINT 200

int mail_check_domain(struct arena *arena, struct texts domains, const char *address,
                      struct error *err)
{
    const char *host = text_lower(arena, strchr(address, '@'));

    FOR_EACH (domain, domains)
        for (const char *at = host; at; at = strchr(at + 1, '.'))
            if (text_equal(at + 1, text_lower(arena, *domain)))
                return 0;
    if (domains.count > 0)
        return fail(err, ERROR_FORBIDDEN, "this server writes only to addresses at %s",
                    texts_join(arena, domains, ", "));
    return 0;
}

static bool is_printable(char character)
{
    return character >= ' ' && character <= '~';
}

/* Encodes a header by RFC 2047, unless it is plain ASCII. Text that only looks encoded is encoded
 * too, or a mail reader would decode it. */
static const char *encode_header(struct arena *arena, const char *text)
{
    bool is_plain = !strstr(text, "=?");
    struct texts words = { 0 };

    for (const char *at = text; *at; at++)
        is_plain &= is_printable(*at);
    if (is_plain)
        return text;
    while (*text) {
        const char *part = utf8_cut(arena, text, WORD_BYTES);

        LIST_ADD(arena, words,
                 text_format(arena, "=?UTF-8?B?%s?=", base64_encode(arena, bytes_of(part))));
        text += strlen(part);
    }
    return texts_join(arena, words, "\n ");
}

/* Adds a line of the body, as quoted-printable. */
static void add_line(struct buf *mail, const char *line)
{
    for (size_t start = mail->size; *line; line++) {
        bool is_literal = is_printable(*line) && *line != '=' && (*line != ' ' || line[1]);

        if (mail->size - start + strlen("=XX=") > LONGEST_LINE) {
            buf_printf(mail, "=\n");
            start = mail->size;
        }
        buf_printf(mail, is_literal ? "%c" : "=%02X", (unsigned char)*line);
    }
    buf_printf(mail, "\n");
}

static const char *format_date(struct arena *arena, int64_t time_ms)
{
    char text[sizeof "Thu, 01 Jan 1970 00:00:00 +0000"];
    struct tm parts;

    gmtime_r(&(time_t){ time_ms / SECOND_MS }, &parts);
    return arena_copy(arena, text,
                      strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S +0000", &parts));
}

const char *mail_render(struct arena *arena, const struct mailer *mailer,
                        const struct delivery *delivery)
{
    const struct message *message = &delivery->message;
    const char *from = text_or(mailer->from, text_format(arena, "berth@%s", mailer->host));
    const char *subject = text_format(arena, "[berth] %s%s%s", message->headline,
                                      message->name ? ": " : "", text_or(message->name, ""));
    struct texts lines = text_split(arena, utf8_printable_lines(arena, message->body), '\n');
    struct buf mail = { .arena = arena };

    buf_printf(&mail,
               "From: Berth <%s>\n"
               "To: %s\n"
               "Subject: %s\n"
               "Date: %s\n"
               "Message-ID: <berth.%" PRId64 ".%" PRId64 "%s>\n"
               "Auto-Submitted: auto-generated\n"
               "MIME-Version: 1.0\n"
               "Content-Type: text/plain; charset=UTF-8\n"
               "Content-Transfer-Encoding: quoted-printable\n\n",
               from, delivery->address, encode_header(arena, utf8_printable(arena, subject)),
               format_date(arena, delivery->created_at), delivery->created_at, delivery->id,
               strchr(from, '@'));
    FOR_EACH (line, lines)
        add_line(&mail, *line);
    return buf_text(&mail);
}

/* The recipient is an argument, and is not read from the headers by -t, so no header can add a
 * recipient. */
static struct texts command_line(struct arena *arena, const struct mailer *mailer, const char *to)
{
    const char *found = text_or(file_find_program(arena, "sendmail"), USUAL_SENDMAIL);
    struct texts argv = { 0 };

    texts_add_all(arena, &argv, TEXTS(text_or(mailer->sendmail, found), "-i"));
    if (mailer->from)
        texts_add_all(arena, &argv, TEXTS("-f", mailer->from));
    LIST_ADD(arena, argv, to);
    return argv;
}

int mail_send(struct arena *arena, const struct mailer *mailer, const struct delivery *delivery,
              int64_t timeout_ms, struct error *err)
{
    struct process sendmail = {
        .argv = command_line(arena, mailer, delivery->address),
        .environment = process_variables(arena, TEXTS("PATH", "HOME", "USER", "LOGNAME")),
        .input_fd = file_open_temporary(arena, err),
    };
    struct process_result result;

    if (sendmail.input_fd < 0
        || mail_check_domain(arena, mailer->domains, delivery->address, err) < 0
        || file_write_all(sendmail.input_fd, bytes_of(mail_render(arena, mailer, delivery)), err)
               < 0)
        return -1;
    lseek(sendmail.input_fd, 0, SEEK_SET);
    if (process_run(arena, &sendmail, timeout_ms, &result, err) < 0)
        return err->kind != ERROR_NOT_FOUND
                   ? -1
                   : fail(err, ERROR_NOT_FOUND,
                          "the server has no %s; its operator can install one, or give --sendmail",
                          text_or(mailer->sendmail, "sendmail"));
    if (result.status == 0)
        return 0;
    const char *complaint = text_trim(arena, utf8_printable(arena, result.errors));

    return fail(err, result.status == EX_DATAERR ? ERROR_REFUSED : ERROR_UNAVAILABLE,
                "sendmail ended with status %d%s%s", result.status, *complaint ? ": " : "",
                utf8_cut(arena, complaint, LONGEST_COMPLAINT));
}
