"""`python -m amyloidpet`, which is also how torchrun starts it."""

import sys

from amyloidpet.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
