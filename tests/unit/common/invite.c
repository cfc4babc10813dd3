#include "berth/net/invite.h"

#include "support.h"

#define CODE "0123456789abcdef0123456789abcdef"
#define FINGERPRINT CODE CODE

static void test_an_invite_gives_the_address_the_code_and_whom_to_trust(void **state)
{
    const struct {
        const char *text, *url, *fingerprint;
    } cases[] = {
        { "berth://lab.example:8443/" CODE "/" FINGERPRINT, "https://lab.example:8443",
          FINGERPRINT },
        { "berth://[::1]:8443/" CODE "/system", "https://[::1]:8443", NULL },
        { " berth://lab.example:8443/" CODE "/" CODE "\r\n  " CODE "\n", "https://lab.example:8443",
          FINGERPRINT },
    };
    struct invite invite;

    for (EACH_CASE(c, cases)) {
        assert_ok(invite_read(arena, c->text, &invite, err));
        assert_text(invite.url, c->url);
        assert_text(invite.code, CODE);
        assert_text(invite.fingerprint, c->fingerprint);
    }
}

static void test_a_partial_invite_is_refused_without_showing_its_code(void **state)
{
    const char *cases[] = {
        "",
        "berth://",
        "https://lab.example/" CODE "/system",
        "berth://" CODE "/system",
        "berth://lab.example/" CODE,
        "berth://lab.example/" CODE "/",
        "berth://lab.example/" CODE "/" CODE,
        "berth://lab.example/0123/system",
    };
    struct invite invite;

    for (EACH_CASE(c, cases)) {
        assert_fails(invite_read(arena, *c, &invite, err), ERROR_INVALID);
        assert_null(strstr(err->text, CODE));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_an_invite_gives_the_address_the_code_and_whom_to_trust),
        TEST(test_a_partial_invite_is_refused_without_showing_its_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
