"""`install-as-fasttext`, which puts the stand-in for `fasttext` on every process's path."""

import site
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path

from fasttext_py import _STAND_IN


def install_as_fasttext(options: Namespace) -> None:
    """Write or remove the `.pth` file, which Python runs whenever it starts."""
    stand_in = Path(_STAND_IN)
    site_packages = Path(site.getusersitepackages())
    if not stand_in.is_relative_to(site_packages):
        site_packages = Path(sysconfig.get_path("purelib"))
    hook = site_packages / "fasttext_py_stand_in.pth"
    if options.undo:
        hook.unlink(missing_ok=True)
        print("`import fasttext` no longer gives fasttext_py", file=sys.stderr)
        return
    if stand_in.is_relative_to(sys.prefix):  # so that the environment can be packed and moved
        stand_in = stand_in.relative_to(sys.prefix)
    hook.write_text(
        f"import os, sys; sys.path.insert(0, os.path.join(sys.prefix, {str(stand_in)!a}))\n",
        "ascii",
    )
    print(f"`import fasttext` now gives fasttext_py, through {hook}", file=sys.stderr)
