"""`python -m zengine_lsp` is the `zengine` command."""

import sys

from zengine_lsp.cli.main import main

sys.exit(main())
