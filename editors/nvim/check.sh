#!/bin/sh
# Checks the plugin's format, lints and types, with the tools on PATH.
set -eu
cd "$(dirname "$0")"

stylua --check .
selene --quiet .

VIMRUNTIME=$(nvim --clean --headless --cmd 'lua io.write(vim.env.VIMRUNTIME)' --cmd quit)
export VIMRUNTIME
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if ! lua-language-server --check "$PWD" --checklevel=Warning \
  --logpath "$scratch/log" --metapath "$scratch/meta" >"$scratch/report"; then
  cat "$scratch/report"
  exit 1
fi
