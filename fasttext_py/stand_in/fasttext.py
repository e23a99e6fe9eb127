"""What `import fasttext` finds once this folder is on the path. It hands over to fasttext_py.

The `.dist-info` folders beside it answer programs that look for an installed distribution.
"""

import fasttext_py

fasttext_py.install_as_fasttext()
