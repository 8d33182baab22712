"""Run the command as `python -m abrnet_cli`."""

import sys

from abrnet_cli.main import main

sys.exit(main())
