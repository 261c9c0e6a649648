/* The file `counts`, as callgrind writes it for the roofline, about the file `library`. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/util/binary_id.h"
#include "roofline/counts.h"

bool fuzz_callgrind(void)
{
    char id[BINARY_ID_SIZE];
    int binary = open(CASE "/library", O_RDONLY);
    binary_id(binary, id);
    close(binary);
    struct db_module modules[] = {{"", ""}, {CASE "/library", id}};
    struct database db = {.modules = modules, .module_count = G_N_ELEMENTS(modules)};
    json_auto_t *loops = TRY(counts_of_loops(&db, CASE, error));
    return json_array_size(loops) > 0;
}
