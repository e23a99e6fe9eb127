"""`python -m fasttext_py`."""

import sys

from fasttext_py.cli.main import main

sys.exit(main())
