"""Finds the file that `hf://org/repo/file` names on the Hugging Face Hub."""

import importlib
import os
import re

from fasttext_py.text.files import FilePath

# `pathlib` leaves one of the two slashes.
_SCHEME = re.compile(r"hf://?")
_ADDRESS = re.compile(
    r"(?:(?P<repo_type>dataset|space|model)s/)?(?P<repo_id>[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/pr/\d+|[^/]+))?/(?P<filename>.*[^/])"
)


def local_path(path: FilePath) -> FilePath:
    """`path` itself, or for an `hf://` address its file in the Hub's cache, fetched if need be."""
    name = os.fspath(path)
    if not (isinstance(name, str) and (scheme := _SCHEME.match(name))):
        return path
    if not (address := _ADDRESS.fullmatch(name, scheme.end())):
        raise ValueError(f"{name} does not name a file: expected hf://org/repo[@revision]/file")
    try:
        hub = importlib.import_module("huggingface_hub")
    except ImportError:
        raise ValueError(
            f"loading {name} needs huggingface_hub: pip install huggingface_hub"
        ) from None
    try:
        return str(hub.hf_hub_download(**address.groupdict()))
    except Exception as error:  # the Hub's client and its HTTP library have many error types
        raise OSError(f"cannot get {name}: {' '.join(str(error).split())}") from error
