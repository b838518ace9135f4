/* The input is a monitor's expression. */
#include <string.h>

#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(config_freep) struct config *config = NULL;
    AUTO_FREE char *text = strndup((const char *)data, size);
    struct reason why;

    require(text && config_new(&config, &why) >= 0, "the shipped files are read");
    if (config_define_monitor(config, "fuzzed", text, &why) >= 0)
        fuzz_use_config(config);
    return 0;
}
