#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "common/util/system.h"
#include "common/util/text.h"
#include "doctor/doctor.h"

static bool check_writable(const char *topic, const char *directory)
{
    bool writable = g_file_test(directory, G_FILE_TEST_IS_DIR) && !access(directory, W_OK | X_OK);
    if (!writable)
        doctor_report(DOCTOR_FAULT, topic,
                      "cannot write in %s\nmake it a writable directory, or set %s to another",
                      directory, topic);
    return writable;
}

/* A run makes the missing directories, so the nearest one that exists must be writable. */
static void check_out_dir(const char *out)
{
    g_autofree char *existing = g_strdup(out);
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0) {
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
    }
    if (check_writable("out-dir", existing))
        doctor_report(DOCTOR_OK, "out-dir", "results can be written in %s", out);
}

static void check_local_dir(const char *local, uint64_t needed)
{
    struct statfs system;
    struct stat status;
    if (!check_writable("local-dir", local) || statfs(local, &system) || stat(local, &status))
        return;
    uint64_t room = (uint64_t)system.f_bavail * system.f_bsize;
    struct text_size size = text_size(room);
    if (system_is_network_fs(local))
        doctor_report(DOCTOR_FAULT, "local-dir",
                      "%s is on a network file system\nset local-dir to /dev/shm", local);
    else if ((status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
        doctor_report(DOCTOR_FAULT, "local-dir",
                      "any user can move another's files out of %s\nchmod +t %s", local, local);
    else if (room < needed)
        doctor_report(DOCTOR_LIMIT, "local-dir",
                      "%s has %s free, less than local-size\nmake room there, or lower local-size",
                      local, size.text);
    else
        doctor_report(DOCTOR_OK, "local-dir", "%s has %s free", local, size.text);
}

void doctor_check_directories(const struct settings *settings)
{
    if (geteuid() == 0)
        doctor_report(
            DOCTOR_LIMIT, "user",
            "root may read and write what users cannot\nrun doctor as an ordinary user too");
    check_out_dir(*settings->out_dir ? settings->out_dir : ".");
    check_local_dir(settings->local_dir, settings->local_size);
}
