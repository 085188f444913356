#!/bin/sh
# Generates `configure` in a clone.
set -eu
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install "$@"
