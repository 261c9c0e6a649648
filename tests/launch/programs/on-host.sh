#!/bin/bash
# on-host.sh HOST COMMAND...: runs a command under another host name.
unshare=(unshare --uts)
((EUID == 0)) || unshare+=(--user --map-current-user --keep-caps)
# shellcheck disable=SC2016
exec "${unshare[@]}" sh -c 'hostname "$0" && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' "$@"
