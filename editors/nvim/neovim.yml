# What selene must know of Neovim. lua-language-server checks the uses of it.
globals:
  vim:
    any: true
