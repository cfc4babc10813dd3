/* Signed requests to one bucket, over connections that are kept open and reused. Any thread may
 * send. */
#ifndef SERVER_OBJECTS_S3_CLIENT_H
#define SERVER_OBJECTS_S3_CLIENT_H

#include "berth/base/text.h"

struct s3_client;

/* Reads the credentials, region and endpoint from the AWS_* variables, and takes the secret ones
 * out of the environment, so that no child inherits them. The arena closes the client. */
int s3_client_open(struct arena *arena, const char *bucket, struct s3_client **client,
                   struct error *err);

struct s3_request {
    const char *method;
    const char *target; /* "KEY" or "?QUERY". Before 8.3, curl signs it as it stands, so it must be
                           escaped, with its parameters in order and an "=" in each. */
    struct bytes body;  /* with no data for GET */
    bool with_md5;
};

/* Retries after a temporary fault. A key that does not exist is ERROR_NOT_FOUND, and any other
 * failure ERROR_UNAVAILABLE. ANSWER ends in a NUL. */
int s3_send(struct s3_client *client, struct arena *arena, struct s3_request request,
            struct bytes *answer, struct error *err);

/* The text between each tag OPENING in an XML answer and the next tag. Entities are not decoded,
 * since Berth's own names have none. */
struct texts s3_values(struct arena *arena, const char *xml, const char *opening);

/* The name of the first error in an answer, if that is a plain word; else NULL. */
const char *s3_error_code(struct arena *arena, const char *xml);

#endif
