/* Mail and webhooks, one message at a time. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "berth/wire/notify.h"
#include "notify/mail.h"
#include "notify/webhook.h"

#include "support.h"

static const char *mail_of(const char *name, const char *body)
{
    struct delivery delivery = { 7, .address = "ada@example.org",
                                 .message = { "Job 1 failed", name, body }, .created_at = 1000 };

    return mail_render(arena, &(struct mailer){ .host = "lab" }, &delivery);
}

static void test_an_address_is_one_plain_address(void **state)
{
    const char *bad[] = { "",
                          "ada",
                          "@lab",
                          "ada@",
                          "-f@lab",
                          "a b@lab",
                          "a@b,c@d",
                          "a@b@c",
                          "a%b@lab",
                          "|a@lab",
                          "/a@lab",
                          "Ada <a@b>",
                          "a@lab\n",
                          "a@l..org",
                          "a@lab.",
                          "a@-lab",
                          text_format(arena, "%s@lab", repeated('a', LIMIT_EMAIL)) };

    assert_ok(check_email("o'hara+gpu@cs.example-u.edu", err));
    assert_ok(check_email("ada@localhost", err));
    for (EACH_CASE(c, bad))
        assert_fails(check_email(*c, err), ERROR_INVALID);
}

static void test_a_domain_covers_its_subdomains_and_no_look_alike(void **state)
{
    const char *bad[] = { "a@notexample.edu", "a@example.edu.com", "a.example.edu@com", "a@edu" };
    struct texts domains = words("lab.org Example.edu");

    assert_ok(mail_check_domain(arena, domains, "a@example.edu", err));
    assert_ok(mail_check_domain(arena, domains, "a@CS.example.EDU", err));
    for (EACH_CASE(c, bad))
        assert_fails(mail_check_domain(arena, domains, *c, err), ERROR_FORBIDDEN);
}

static void test_a_name_stays_within_the_subject(void **state)
{
    assert_contains(mail_of("a\r\nBcc: b@c", ""), "\nSubject: [berth] Job 1 failed: a  Bcc: b@c\n");
    assert_contains(mail_of("=?", ""), "\nSubject: =?UTF-8?B?W2JlcnRoXSBKb2IgMSBmYWlsZWQ6ID0/?=\n");
    assert_contains(mail_of(NULL, ""), "failed\nDate: Thu, 01 Jan 1970 00:00:01 +0000\n");
}

static void test_a_mail_has_short_lines_of_ascii(void **state)
{
    const char *text = text_format(arena, "é%s \n=\033", repeated('x', 199));
    const char *mail = mail_of(text, text);
    struct texts lines = text_split(arena, mail, '\n');

    FOR_EACH (line, lines)
        assert_in_range(strlen(*line), 0, 76);
    assert_contains(mail, "\n\n=C3=A9xxx");
    assert_contains(mail, "xxx=20\n=3D?\n");
}

static void test_users_text_is_code_in_a_chat_and_mentions_nobody(void **state)
{
    struct message message = { "Job 1 failed", " `@all`\n", "```\n<!channel> <http://a|b>" };

    assert_text(webhook_render(arena, &message),
                "Job 1 failed: `'@\u200ball'`\n```\n'''\n‹!channel› ‹http://a|b›\n```");
}

static void test_only_the_host_of_a_webhook_is_shown(void **state)
{
    const char *origin;

    assert_ok(webhook_origin(arena, "https://user:word@chat.example:8065?key", &origin, err));
    assert_text(origin, "https://chat.example:8065");
    assert_fails(webhook_origin(arena, "ftp://chat.example/key", &origin, err), ERROR_INVALID);
    assert_fails(webhook_origin(arena, NULL, &origin, err), ERROR_INVALID);
}

static void test_a_webhook_that_never_answers_is_given_up(void **state)
{
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    struct delivery delivery = { .message = { "Job 1 failed", NULL, "" } };
    int deaf = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(deaf, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(deaf, 1), 0);
    getsockname(deaf, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    delivery.address = text_format(arena, "http://127.0.0.1:%d/key", ntohs(address.sin_port));
    setenv("no_proxy", "*", true);
    assert_fails(webhook_send(arena, &delivery, 100, &(int64_t){ 0 }, err), ERROR_UNAVAILABLE);
    assert_text(err->text, "no answer: Timeout was reached");
    close(deaf);
}

static void test_a_sendmail_that_never_ends_is_given_up(void **state)
{
    struct mailer mailer = { path_join(arena, temporary_folder(), "sendmail"), .host = "lab" };
    struct delivery delivery = { .address = "a@b", .message = { "Job 1 failed", NULL, "" } };

    assert_ok(file_replace(arena, mailer.sendmail, bytes_of("#!/bin/sh\nsleep 600\n"), 0700, err));
    assert_fails(mail_send(arena, &mailer, &delivery, 100, err), ERROR_UNAVAILABLE);
    assert_contains(err->text, "no complete answer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_an_address_is_one_plain_address),
        TEST(test_a_domain_covers_its_subdomains_and_no_look_alike),
        TEST(test_a_name_stays_within_the_subject),
        TEST(test_a_mail_has_short_lines_of_ascii),
        TEST(test_users_text_is_code_in_a_chat_and_mentions_nobody),
        TEST(test_only_the_host_of_a_webhook_is_shown),
        TEST(test_a_webhook_that_never_answers_is_given_up),
        TEST(test_a_sendmail_that_never_ends_is_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
