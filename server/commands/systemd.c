#include "commands/systemd.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "berth/os/log.h"

/* The protocol is one datagram, as sd_notify(3) describes it. */
void systemd_say_ready(void)
{
    const char *path = text_or(getenv("NOTIFY_SOCKET"), ""), *message = "READY=1";
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    size_t length = strlen(path);

    if (length == 0 || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (*path == '@') /* a name in the abstract space */
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0
        || sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
                  offsetof(struct sockaddr_un, sun_path) + length)
               < 0)
        log_event(LOG_WARNING, NO_FIELDS, "cannot tell systemd at %s that it is ready", path);
    if (fd >= 0)
        close(fd);
}
