/* Passes bytes between a daemon and stdin and stdout. */
#pragma once

/* Until either side ends. Each frame is preceded by the names of the users that are new in it. */
int relay_stream(int daemon_fd);
