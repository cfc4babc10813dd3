/* The server as a service of Type=notify. */
#ifndef SERVER_COMMANDS_SYSTEMD_H
#define SERVER_COMMANDS_SYSTEMD_H

/* Lets `systemctl start` return. Does nothing if systemd is not waiting. */
void systemd_say_ready(void);

#endif
