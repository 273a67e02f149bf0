"""`python -m linear_core` is the command."""

import sys

from linear_core.command import main

sys.exit(main())
