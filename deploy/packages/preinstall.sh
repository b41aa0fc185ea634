#!/bin/sh
set -e
getent passwd evenkeel >/dev/null || useradd --system --user-group --home-dir /var/lib/evenkeel --shell /usr/sbin/nologin evenkeel
