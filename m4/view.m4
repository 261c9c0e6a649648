OPTIONAL_PART([libmicrohttpd], [MICROHTTPD], [the view command],
              [PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd], [found=yes], [:])])
