/* The names inside a result. docs/formats.md describes each file. */
#pragma once

enum { FORMAT_VERSION = 1 };

#define RESULT_PREFIX "profile-hpc-"
#define BLOCK_FILE_SUFFIX ".phpc"
#define ARCHIVE_SUFFIX ".zip"

#define RESULT_RUN_KEY "run"       /* one line: the run that owns the directory */
#define RESULT_NODES "nodes"       /* NODE.phpc, one for each node */
#define RESULT_BINARIES "binaries" /* copies named by their id, of those that could get lost */
#define RESULT_STRUCTURE "structure.phpc"
#define RESULT_DATABASE "database.phpc"
#define RESULT_SOURCES "sources.phpc"
#define RESULT_MANIFEST "manifest.json" /* written last: the database is then complete */
#define RESULT_SUMMARY "summary.txt"
#define RESULT_PAGE "index.html"
