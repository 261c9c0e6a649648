/* A database of HPCToolkit's, through import and the reduction, and on through every view. */
#include "tests/fuzz/fuzz.h"

#include "common/database/database.h"
#include "exchange/hpctoolkit/import.h"

#define IMPORTED CASE "/imported"

bool fuzz_import(void)
{
    g_mkdir_with_parents(IMPORTED, 0777);
    if (!TRY(import_hpctoolkit(CASE, IMPORTED, true, error)))
        return false;
    g_autoptr(Database) db = reduce_result(IMPORTED);
    if (db)
        use_database(db);
    return db;
}
