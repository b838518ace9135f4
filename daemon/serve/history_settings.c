#include "daemon/serve/history_settings.h"

#include "lib/base/size.h"
#include "lib/base/time.h"

#define AGE_MIN_NS (60 * NS_PER_S)
#define SIZE_MIN (UINT64_C(1) << 20)

int history_settings_read(const struct config *config, struct history_settings *ret, struct reason *why) {
    const struct config_section *section = config_find(config, SECTION_HISTORY, "");
    const struct config_entry *age = config_entry(section, "max_age");
    const struct config_entry *size = config_entry(section, "max_size");

    /* The shipped file sets all three. */
    if (duration_parse(age->value, &ret->limits.age_ns) < 0 || ret->limits.age_ns < AGE_MIN_NS)
        return config_error(why, age->origin,
                            "max_age takes a duration of 1min or more, such as 7d, not '%s'", age->value);
    if (size_parse(size->value, &ret->limits.size) < 0 || ret->limits.size < SIZE_MIN)
        return config_error(why, size->origin, "max_size takes a size of 1M or more, such as 2G, not '%s'",
                            size->value);
    int r = config_yes_or_no(config_entry(section, "enabled"), why);
    ret->enabled = r > 0;
    return r < 0 ? r : 0;
}
