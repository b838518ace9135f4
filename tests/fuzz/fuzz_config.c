/* The input is a configuration file. Plugins are not loaded and sources not read. */
#include "daemon/serve/sinks.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(settings_release) struct settings settings = { .events = names_empty() };
    struct reason why = { "" };

    require(config_new(&settings.config, &why) >= 0, "the shipped files are read");
    if (config_read_text(settings.config, "fuzzed.conf", (const char *)data, size, &why) < 0) {
        require(*why.text, "a refusal has a reason");
        return 0;
    }
    if (monitors_new(settings.config, NULL, &settings.monitors, &why) >= 0 &&
        rules_new(settings.config, NULL, &settings.rules, &why) >= 0) {
        (void)sinks_check(&settings, fuzz_epoch(), &why);
        fuzz_use_config(settings.config);
    }
    return 0;
}
