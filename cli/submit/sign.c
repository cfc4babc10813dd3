#include "submit/sign.h"

#include <inttypes.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "submit/workdir.h"

int signer_load(struct arena *arena, bool make, struct signer *signer, struct error *err)
{
    const char *login;

    *signer = (struct signer){ 0 };
    if (login_path(arena, &login, err) < 0)
        return -1;
    const char *folder = path_parent(arena, login);
    const char *path = path_join(arena, folder, SIGNING_KEY_FILE);

    if (file_check(path, err) == 0) {
        if (!make)
            return 0;
        if (folder_make(arena, folder, 0700, err) < 0
            || file_replace(arena, path, bytes_of(signer_generate(arena)), 0600, err) < 0)
            return -1;
        log_line("Made %s. It signs your jobs from now on.", path);
    }
    return signer_read_file(arena, path, signer, err);
}

static int fetch_signed(struct session *session, struct reference id, struct signed_job *job,
                        struct error *err)
{
    struct call get = { .path = reference_path(session->arena, id, "/signature"),
                        .schema = &signed_job_schema,
                        .record = job };

    return session_call(session, &get, err);
}

int signing_follow(struct session *session, const struct spec *spec, struct signing *signing,
                   struct error *err)
{
    struct references ids = signing->signer.key && !spec->chdir
                                ? chain_ids(session->arena, &spec->policy)
                                : (struct references){ 0 };

    FOR_EACH (id, ids) {
        struct signed_job earlier;
        struct spec its;

        if (fetch_signed(session, *id, &earlier, err) < 0
            || record_read(session->arena, &spec_schema, earlier.spec, &its, err) < 0) {
            if (err->kind == ERROR_UNAVAILABLE)
                return -1;
        } else if (text_equal(earlier.signature.key, signing->signer.key)
                   && (its.chdir || earlier.signature.from)) {
            signing->from = earlier.signature.nonce;
            return 0;
        }
    }
    return 0;
}

int signing_resume(struct session *session, struct reference id, struct spec *spec,
                   struct signing *signing, struct error *err)
{
    const char *only = spec->tasks.only; /* if ID is a task, the server put its index here */
    struct signed_job old;

    if (!signing->signer.key)
        return 0;
    if (fetch_signed(session, id, &old, err) < 0)
        return -1;
    if (!text_equal(old.signature.key, signing->signer.key)) {
        log_line("note: your key did not sign that job, so this one goes unsigned; to sign it, "
                 "submit it from its folder");
        signing->signer.key = NULL;
        return 0;
    }
    if (signature_verify(session->arena, &old, err) < 0)
        return fail(err, ERROR_UNTRUSTED,
                    "the server's copy of that job is not what you signed. Nothing was sent; tell "
                    "the lab's admin");
    if (record_read(session->arena, &spec_schema, old.spec, spec, err) < 0)
        return -1;
    spec->tasks.only = id.job ? only : spec->tasks.only;
    signing->from = old.signature.from;
    signing->old_nonce = old.signature.nonce;
    return 0;
}

const char *signing_header(struct arena *arena, struct signing *signing, struct bytes spec,
                           const struct secrets *secrets)
{
    if (!signing->signer.key)
        return NULL;
    signing->nonce = text_or(signing->nonce, random_hex(arena, NONCE_LENGTH));
    struct signed_job job = { spec,
                              { .nonce = signing->nonce,
                                .signed_ms = clock_now(),
                                .secrets = secrets_digest(arena, secrets),
                                .from = signing->from } };

    signer_sign(arena, &signing->signer, &job);
    return text_format(
        arena, SIGNATURE_HEADER ": %s",
        base64_encode(arena, bytes_of(record_write(arena, &job_signature_schema, &job.signature))));
}

const char *signing_placements_path(struct arena *arena, const struct signing *signing)
{
    const char *key = signing->signer.key;

    return key ? text_format(arena, "/v1/placements?signer=%s", url_escape(arena, key))
               : "/v1/placements";
}
