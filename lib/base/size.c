#include "lib/base/size.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int size_parse(const char *text, uint64_t *ret) {
    static const char prefixes[] = "kmgt";
    char *unit = NULL;
    double size = strtod(text, &unit);

    unit += strspn(unit, " \t");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    if (prefix) {
        size *= (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
        unit += 1 + (strcasecmp(unit + 1, "ib") == 0);
    }
    if (!(size >= 1 && size < 0x1p62) || (*unit && strcasecmp(unit, "b") != 0))
        return -EINVAL;
    *ret = (uint64_t)size;
    return 0;
}
