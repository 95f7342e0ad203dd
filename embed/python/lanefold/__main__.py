import sys

from lanefold.cli import main

sys.exit(main())
