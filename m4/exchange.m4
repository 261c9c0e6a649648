OPTIONAL_PART([otf2], [OTF2], [export for Vampir],
              [PKG_CHECK_MODULES([OTF2], [otf2 >= 3.0], [found=yes], [:])])
