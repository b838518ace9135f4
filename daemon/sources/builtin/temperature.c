/* The temperature of packages and cores: Intel's coretemp, AMD's k10temp, or a chip's thermal zones. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/file.h"
#include "lib/base/table.h"
#include "lib/base/text.h"

enum {
    PACKAGE,
    CORE
};

static const struct topotop_metric metrics[] = {
    [PACKAGE] = { "package_temp_c", "package", "C", "The package's temperature", TOPOTOP_GAUGE, TOPOTOP_MAX,
                  0 },
    [CORE] = { "core_temp_c", "core", "C", "The core's temperature", TOPOTOP_GAUGE, TOPOTOP_MAX, 0 },
};

/* Those of one object are neighbours, and the hottest counts. */
struct sensor {
    int metric;
    const struct topotop_object *object;
    char *path; /* NULL when reading it would interrupt an isolated CPU */
};

static int describe(struct topotop_host *host) {
    return builtin_declare(host, metrics, ARRAY_SIZE(metrics));
}

static void close_source(void *sensors) {
    TABLE_FOREACH(struct sensor, sensor, sensors)
        free(sensor->path);
    table_release(sensors);
    free(sensors);
}

static void find(struct topotop_host *host, const char *pattern, glob_t *ret) {
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/sys/%s", builtin_root(host), pattern);
    (void)glob(path, 0, NULL, ret);
}

/* The sensor's file is `found` with another ending. */
static int add_sensor(struct table *sensors, struct sensor sensor, bool readable, const char *found,
                      const char *old_ending, const char *ending) {
    if (readable &&
        asprintf(&sensor.path, "%.*s%s", (int)(strlen(found) - strlen(old_ending)), found, ending) < 0)
        return -ENOMEM;
    int r = table_extend(sensors, &sensor, 1);
    if (r < 0)
        free(sensor.path);
    return r;
}

static bool is_in_package(struct topotop_host *host, const struct topotop_object *core, uint64_t package) {
    char text[32];
    uint64_t number = 0;
    return file_read(text, sizeof(text), "%s/sys/devices/system/cpu/cpu%d/topology/physical_package_id",
                     builtin_root(host), core->first_cpu) >= 0 &&
           text_to_u64(text, UINT32_MAX, &number) >= 0 && number == package;
}

static bool starts_isolated(struct topotop_host *host, const struct topotop_object *package) {
    OBJECT_FOREACH(core, host, CORE)
        if (core->first_cpu == package->first_cpu)
            return core->isolated;
    return package->isolated;
}

/* coretemp reads a register on the core itself, and for a package on its first CPU. */
static int add_coretemp(struct topotop_host *host, struct table *sensors, const char *path) {
    uint64_t package = strtoull(strstr(path, "/coretemp.") + strlen("/coretemp."), NULL, 10);
    uint64_t number = 0;
    char label[64];

    if (file_read(label, sizeof(label), "%s", path) < 0)
        return 0;
    bool of_core = text_field_u64(label, "Core", &number) >= 0;
    if (!of_core && text_field_u64(label, "Package id", &number) < 0)
        return 0;
    int metric = of_core ? CORE : PACKAGE;
    OBJECT_FOREACH(object, host, metric)
        if (object->os_number == number && (!of_core || is_in_package(host, object, package)))
            return add_sensor(sensors, (struct sensor){ metric, object, NULL },
                              !(of_core ? object->isolated : starts_isolated(host, object)), path, "label",
                              "input");
    return 0;
}

static int find_sensors(struct topotop_host *host, struct table *sensors) {
    CLEANUP(globfree) glob_t intel = { 0 };
    CLEANUP(globfree) glob_t amd = { 0 };
    CLEANUP(globfree) glob_t zones = { 0 };
    size_t packages = 0;
    int r = 0;

    while (host->object(host, PACKAGE, packages))
        packages++;
    find(host, "devices/platform/coretemp.*/hwmon/hwmon*/temp*_label", &intel);
    for (size_t i = 0; r >= 0 && i < intel.gl_pathc; i++)
        r = add_coretemp(host, sensors, intel.gl_pathv[i]);

    /* Each package has the same number of these devices, in the order of their PCI addresses. */
    find(host, "bus/pci/drivers/k10temp/*:*/hwmon/hwmon*/temp1_input", &amd);
    for (size_t i = 0; r >= 0 && packages && amd.gl_pathc % packages == 0 && i < amd.gl_pathc; i++) {
        struct sensor sensor = { PACKAGE, host->object(host, PACKAGE, i * packages / amd.gl_pathc), NULL };
        r = add_sensor(sensors, sensor, true, amd.gl_pathv[i], "", "");
    }

    if (sensors->count == 0 && packages == 1)
        find(host, "class/thermal/thermal_zone*/type", &zones);
    for (size_t i = 0; r >= 0 && i < zones.gl_pathc; i++) {
        struct sensor sensor = { PACKAGE, host->object(host, PACKAGE, 0), NULL };
        char type[64];
        if (file_read(type, sizeof(type), "%s", zones.gl_pathv[i]) >= 0 &&
            (text_starts_with(type, "cpu") || text_starts_with(type, "soc")))
            r = add_sensor(sensors, sensor, true, zones.gl_pathv[i], "type", "temp");
    }
    return r;
}

static int open_source(struct topotop_host *host, void **state) {
    struct table *sensors = malloc(sizeof(*sensors));
    bool found[ARRAY_SIZE(metrics)] = { false };

    if (!sensors)
        return host->fail(host, NULL, "out of memory");
    *sensors = ARRAY_OF(struct sensor);
    if (find_sensors(host, sensors) < 0) {
        close_source(sensors);
        return host->fail(host, NULL, "out of memory");
    }
    TABLE_FOREACH(const struct sensor, sensor, sensors)
        found[sensor->metric] = true;
    if (!found[PACKAGE])
        host->unsupported(host, PACKAGE,
                          "there is no coretemp or k10temp sensor, nor a thermal zone for CPUs");
    if (!found[CORE])
        host->unsupported(host, CORE, "there is no coretemp sensor");
    *state = sensors;
    return 0;
}

static int sample(struct topotop_host *host, void *sensors) {
    const struct topotop_object *object = NULL;
    double hottest = NAN;

    TABLE_FOREACH(const struct sensor, sensor, sensors) {
        char text[32];
        char *end = NULL;
        if (!sensor->path || file_read(text, sizeof(text), "%s", sensor->path) < 0)
            continue;
        double degrees = strtod(text, &end) / 1000;
        if (end == text)
            continue;
        hottest = sensor->object == object ? fmax(hottest, degrees) : degrees;
        object = sensor->object;
        host->report(host, sensor->metric, object, hottest);
    }
    return 0;
}

const struct topotop_source temperature_source = { "temperature", builtin_keys, describe,
                                                   open_source,   sample,       close_source };
