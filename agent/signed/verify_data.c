#include "signed/verify_data.h"

#include "berth/model/signing.h"

static int verify(struct arena *arena, const struct agent *agent, const char *signer,
                  const char *signature, const char *statement, struct error *err)
{
    if (agent->profile.signers.count == 0)
        return 0;
    if (!texts_have(agent->profile.signers, signer))
        return fail(err, ERROR_REFUSED,
                    "this agent takes only data that one of its `signers` has signed; push or add "
                    "the set on a machine that has such a key");
    return signature_verify_text(arena, signer, signature, statement, err) < 0
               ? fail(err, ERROR_REFUSED, "%s", err->text)
               : 0;
}

int verify_data_tree(struct arena *arena, const struct agent *agent,
                     const struct data_version *version, struct error *err)
{
    return verify(arena, agent, version->signer, version->signature,
                  data_push_statement(arena, version->reference, version->tree, version->file),
                  err);
}

int verify_data_place(struct arena *arena, const struct agent *agent, const char *reference,
                      const struct data_place *place, struct error *err)
{
    struct data_place here = *place;

    here.cluster = agent->identity.cluster;
    return verify(arena, agent, place->signer, place->signature,
                  data_place_statement(arena, reference, &here), err);
}
