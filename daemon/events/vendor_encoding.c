#include "daemon/events/vendor_encoding.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "lib/base/text.h"

/* Whether the architecture, not the model, says what the code means. */
static bool is_architectural(const pfm_pmu_info_t *table, uint64_t code) {
    enum {
        ARM_COMMON_EVENTS = 0x40
    };
    return strcmp(table->name, "ix86arch") == 0 ||
           (text_starts_with(table->name, "arm_") && code < ARM_COMMON_EVENTS);
}

/* libpfm4 picks its table by the first CPU, and another kind of core may count something else by that code.
 */
static int add_on_cores(const struct table *pmus, const pfm_pmu_info_t *table, struct encoding encoding,
                        struct event *event) {
    bool on_arm = text_starts_with(table->name, "arm_");
    uint32_t type = encoding.attr.type;
    int r = 0;

    TABLE_FOREACH(const struct pmu, pmu, pmus) {
        bool is_the_tables = on_arm ? pmu_has_cpu(pmu, 0) : pmu->type == type;
        encoding.pmu = pmu;
        encoding.attr.type = pmu->type;
        if (r >= 0 && pmu->kind == PMU_CORE &&
            (is_the_tables || is_architectural(table, encoding.attr.config)))
            r = event_add_encoding(event, &encoding);
    }
    return r;
}

/* libpfm4 has a table for each instance. A name that picks none means them all. */
static int add_on_shared(const struct table *pmus, const char *name, struct encoding encoding,
                         struct event *event) {
    const struct pmu *named = NULL;
    int r = 0;

    TABLE_FOREACH(const struct pmu, pmu, pmus)
        if (pmu->kind == PMU_SHARED && pmu->type == encoding.attr.type)
            named = pmu;
    if (!named)
        return 0;
    TABLE_FOREACH(const struct pmu, pmu, pmus) {
        encoding.pmu = pmu;
        encoding.attr.type = pmu->type;
        if (r >= 0 && (strstr(name, "::") ? pmu == named : pmu_same_family(pmu, named)))
            r = event_add_encoding(event, &encoding);
    }
    return r;
}

int vendor_encode(const struct table *pmus, const char *name, struct event *event, struct reason *why) {
    struct encoding encoding = { .attr.size = sizeof(encoding.attr) };
    pfm_perf_encode_arg_t argument = { .attr = &encoding.attr, .size = sizeof(argument) };
    pfm_event_info_t about = { .size = sizeof(about) };
    pfm_pmu_info_t table = { .size = sizeof(table) };

    /* libpfm4 would read up to the comma, and drop the rest. */
    if (strchr(name, ','))
        return -ENOENT;
    int r = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &argument);
    /* Another model may have the mask that this one lacks. */
    if (r == PFM_ERR_NOTFOUND || r == PFM_ERR_ATTR || r == PFM_ERR_NOTSUPP)
        return -ENOENT;
    if (r != PFM_SUCCESS)
        return reason_set(why, -EINVAL, "%s", pfm_strerror(r));
    if (pfm_get_event_info(argument.idx, PFM_OS_NONE, &about) != PFM_SUCCESS ||
        pfm_get_pmu_info(about.pmu, &table) != PFM_SUCCESS || !table.is_present)
        return -ENOENT;
    (void)snprintf(event->description, sizeof(event->description), "%s", about.desc ? about.desc : "");
    /* libpfm4 would leave out the work of a host's guests. */
    if (!strcasestr(name, ":mg") && !strcasestr(name, ":mh"))
        encoding.attr.exclude_guest = 0;

    if (table.type == PFM_PMU_TYPE_UNCORE)
        r = add_on_shared(pmus, name, encoding, event);
    else if (table.type == PFM_PMU_TYPE_CORE && pmus_count(pmus, PMU_CORE) > 1)
        r = add_on_cores(pmus, &table, encoding, event);
    else
        r = event_add_encoding(event, &encoding);
    if (r >= 0 && event->encodings.count == 0)
        reason_set(&event->missing, 0, "the kernel offers no PMU for %s", name);
    return r;
}
