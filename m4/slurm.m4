# FIND_SLURM: sets found=yes, slurm_release and SLURM_CFLAGS. A plugin loads only into the release
# that it was built for, so the srun on PATH decides, rather than the compiler's own search.
AC_DEFUN([FIND_SLURM], [
  AS_CASE([$with_slurm], [yes | ''],
          [slurm_prefix=$(realpath "$(command -v srun)" 2>/dev/null | sed 's|/bin/srun$||')
           test -d "$slurm_prefix/include/slurm" || slurm_prefix=/usr],
          [slurm_prefix=$(realpath -m "$with_slurm")])
  test "$slurm_prefix" = /usr || AC_SUBST([SLURM_CFLAGS], [-I$slurm_prefix/include])

  AC_MSG_CHECKING([for the headers of Slurm in $slurm_prefix])
  user_cppflags=$CPPFLAGS CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS" number=
  AS_IF([test "$slurm_prefix" = /usr || test -f "$slurm_prefix/include/slurm/spank.h"],
        [AC_COMPUTE_INT([number], [SLURM_VERSION_NUMBER], [#include <slurm/slurm.h>])])
  CPPFLAGS=$user_cppflags
  AS_IF([test -n "$number"], [
    found=yes slurm_release=$(printf %02d.%02d $((number >> 16)) $((number >> 8 & 255)))
    AC_DEFINE_UNQUOTED([SLURM_RELEASE], ["$slurm_release"], [The release that the plugin is for.])])
  AC_MSG_RESULT([${slurm_release:-no}])])
