#!/usr/bin/env bash
# Provides the programs that the tests drive: from PATH if they are there, else from the system's
# package manager, else from conda-forge. What conda-forge provides is linked into .tools/bin.
# It lists what is missing before it installs anything, and with --list it stops there.
# With other arguments, it provides only the programs that they name.
set -euo pipefail

root="$(cd "$(dirname "$0")/.." && pwd)"
links="$root/.tools/bin"
cache="${XDG_CACHE_HOME:-$HOME/.cache}/zengine-tools"
export PATH="$links:$PATH"

# Program | Debian packages | Homebrew formula | conda-forge package
programs="
git|git|git|git
ps|procps||
rg|ripgrep|ripgrep|ripgrep
npm|npm|node|nodejs
chromium|chromium fonts-dejavu-core|chromium|
emacs|emacs-nox elpa-eglot|emacs|
nvim||neovim|nvim=0.12
nvim-0.11|||nvim=0.11
code-server||code-server|code-server
stylua||stylua|stylua
selene||selene|selene
lua-language-server||lua-language-server|lua-language-server
cargo|cargo|rust|rust
go|golang-go|go|go-nocgo
cc|gcc libc6-dev||
make|make||make
zsh|zsh|zsh|zsh
fish|fish|fish|fish
tmux|tmux|tmux|tmux
xxd|xxd|vim|vim
hexdump|bsdextrautils|util-linux|util-linux
"
[ "$(uname)" != Linux ] || programs="${programs}bwrap|bubblewrap||bubblewrap
"
# Program | npm package
node_programs="
mcp-server-everything|@modelcontextprotocol/server-everything@2026.8.31
vitest|vitest@3.2.4
"
on_request="llama-server||llama.cpp|llama.cpp"

has() { command -v "$1" >/dev/null; }

is_usable() {
  case "$1" in
    nvim) has nvim && nvim --clean --headless '+if has("nvim-0.12") | q | else | cq | endif' ;;
    emacs) has emacs && emacs --batch --eval "(require 'eglot)" ;;
    *) has "$1" ;;
  esac >/dev/null 2>&1 </dev/null
}

from_apt() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  [ -n "${updated:-}" ] || "${as_root[@]}" apt-get update -qq
  updated=yes
  # shellcheck disable=SC2086 # a list of packages
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1
}

from_conda_forge() {
  local program="$1" prefix="$cache/$1"
  local binary="$prefix/bin/${program%-0.11}"
  [ -x "$binary" ] || "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$2"
  ln -sf "$binary" "$links/$program"
}

from_npm() {
  local prefix="$cache/$1" package="$2" file="$3" link="$4"
  mkdir -p "$prefix"
  npm install --silent --no-audit --no-fund --prefix "$prefix" "$package"
  ln -sf "$prefix/node_modules/$file" "$link"
}

only_list=""
[ "${1:-}" != --list ] || { only_list=yes && shift; }
named="$*"
is_wanted() { [ -n "$1" ] && { [ -z "$named" ] || [[ " $named " == *" $1 "* ]]; }; }

conda="$(command -v micromamba || command -v mamba || command -v conda || true)"
[ -z "$named" ] || programs="$programs$on_request"

# What is missing, as lines of: program | source | package
missing=""
while IFS='|' read -r program debian brew forge; do
  is_wanted "$program" && ! is_usable "$program" || continue
  if [ -n "$debian" ] && has apt-get && { [ "$(id -u)" = 0 ] || has sudo; }; then
    missing+="$program|apt|$debian"$'\n'
  elif [ -n "$forge" ] && [ -n "$conda" ]; then
    missing+="$program|conda-forge|$forge"$'\n'
  elif [ -n "$brew" ] && has brew; then
    missing+="$program|Homebrew|$brew"$'\n'
  else
    echo "The tests need $program. Put it on PATH${forge:+, or install micromamba and run this again}." >&2
    is_stuck=yes
  fi
done <<<"$programs"
while IFS='|' read -r program package; do
  ! is_wanted "$program" || has "$program" || missing+="$program|npm|$package"$'\n'
done <<<"$node_programs"
# The tests hold each message of `zengine acp` to the schema that the protocol's authors publish.
schema="$root/.tools/acp-schema.json"
[ -n "$named" ] || [ -e "$schema" ] || missing+="acp-schema|npm|@agentclientprotocol/sdk@2.14.0"$'\n'

list() {
  # The Makefile installs these two, after the programs.
  if [ -z "$named" ]; then
    [ -e "$root/.venv/installed-dev" ] && [ ! "$root/pyproject.toml" -nt "$root/.venv/installed-dev" ] ||
      echo "  the Python packages of pyproject.toml, with pip, into .venv"
    local extension="$root/editors/vscode"
    [ -e "$extension/node_modules/installed" ] && [ ! "$extension/package.json" -nt "$extension/node_modules/installed" ] ||
      echo "  the extension's libraries, with npm, into editors/vscode/node_modules"
  fi
  while IFS='|' read -r program source package; do
    case "$source" in
      apt) echo "  $program: $package from apt, for the whole system, as root" ;;
      Homebrew) echo "  $program: $package from Homebrew" ;;
      ?*) echo "  $program: $package from $source, into $cache" ;;
    esac
  done <<<"$missing"
}

listed="$(list)"
if [ -n "$listed" ]; then
  printf 'To be installed for the tests:\n%s\n' "$listed"
elif [ -n "$only_list" ] && [ -z "${is_stuck:-}" ]; then
  echo "All that the tests need is installed."
fi
[ -z "${is_stuck:-}" ] || exit 2
[ -z "$only_list" ] || exit 0

mkdir -p "$links"
while IFS='|' read -r program source package; do
  [ -n "$program" ] || continue
  echo "Installing $program"
  case "$program|$source" in
    acp-schema*) from_npm "$program" "$package" @agentclientprotocol/sdk/schema/v1/schema.json "$schema" ;;
    *npm) from_npm "$program" "$package" ".bin/$program" "$links/" ;;
    *apt) from_apt "$package" ;;
    *conda-forge) from_conda_forge "$program" "$package" ;;
    *Homebrew) brew install "$package" ;;
  esac </dev/null
  hash -r
  [ "$program" = acp-schema ] || is_usable "$program" || {
    echo "The tests need $program, and $source did not provide one that works. Put it on PATH." >&2
    exit 2
  }
done <<<"$missing"
