/* Functions whose names would do harm if anything obeyed them. Build it without -g. */
#include "burn.h"

#define NAMED(function, name)                                                                      \
    static void function(void) __asm__("\"" name "\"");                                            \
    APART static void function(void)                                                               \
    {                                                                                              \
        BURN(0.06);                                                                                \
    }

NAMED(image, "<img src=x onerror=document.title='hacked'>")
NAMED(script, "</script><script>document.title='hacked'</script>")
NAMED(formula, "=HYPERLINK(1,2)")
NAMED(escape, "\033[2Jcleared")
NAMED(prototype, "__proto__")

void hostile_names(void)
{
    image(), script(), formula(), escape(), prototype();
}
