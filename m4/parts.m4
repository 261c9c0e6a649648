# REQUIRE_LIBRARY(PREFIX, LIBRARY, HEADERS, FUNCTION): for libraries without a pkg-config file.
# One of the headers is enough.
AC_DEFUN([REQUIRE_LIBRARY], [
  found=no
  AC_CHECK_HEADERS([$3], [found=yes; break])
  AS_IF([test $found = yes], [AC_CHECK_LIB([$2], [$4], [AC_SUBST([$1_LIBS], [-l$2])], [found=no])])
  AS_IF([test $found = no], [AC_MSG_ERROR([the development files of lib$2 are missing])])])

# OPTIONAL_PART(name, NAME, WHAT IT GIVES, CHECK THAT SETS found=yes, [MORE HELP])
AC_DEFUN([OPTIONAL_PART], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $3$5])])
  found=no
  AS_IF([test "$with_$1" != no], [$4])
  AS_IF([test $found = yes], [AC_DEFINE([HAVE_$2], [1], [Build $3.])],
        [test "${with_$1:-no}" != no], [AC_MSG_ERROR([--with-$1 was given, but $1 was not found])],
        [left_out="$left_out
  $3 (needs $1)"])
  AM_CONDITIONAL([HAVE_$2], [test $found = yes])])
