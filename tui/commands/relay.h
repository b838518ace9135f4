/* `topotop relay`: the far end of --host, on stdin and stdout. */
#pragma once

int relay_run(void);
