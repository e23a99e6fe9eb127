"""Model files on Spark's file systems, and on the executors."""

import contextlib
import functools
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pyspark import SparkFiles
from pyspark.sql import SparkSession

from fasttext_py.formats.reader import read_model
from fasttext_py.formats.writer import write_compact
from fasttext_py.model.model import Model
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.text.files import FilePath

_MODELS_PER_WORKER = 8


def is_connect(session: SparkSession) -> bool:
    """Whether this is a session of Spark Connect, which has no `SparkContext`."""
    return not hasattr(session, "_jsc")


def ship(model: Model) -> str:
    """Have Spark copy the model to each executor once. Returns its name there."""
    path = Path(_shipping_folder().name, f"fasttext-{secrets.token_hex(8)}")
    with open(path, "wb") as stream:
        write_compact(model, stream)
    if is_connect(session := SparkSession.active()):
        session.addArtifacts(str(path), file=True)
        path.unlink()
    else:
        session.sparkContext.addFile(str(path))
    return path.name


@functools.cache
def _shipping_folder() -> "tempfile.TemporaryDirectory[str]":
    """It lasts until the driver exits, since an executor may join at any time."""
    return tempfile.TemporaryDirectory()


@functools.lru_cache(_MODELS_PER_WORKER)
def shipped_predictor(name: str) -> Predictor:
    """On an executor: the model that `ship` sent. Nothing changes that file, so it is mapped."""
    return Predictor(read_model(SparkFiles.get(name), map_rows=True, is_compact=True))


@contextlib.contextmanager
def fetched(path: FilePath) -> Iterator[FilePath]:
    """`path`, or for a URI of Hadoop's a copy on this machine."""
    if not _is_remote(path):
        yield _local(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        source = _hadoop_path(path)
        copy = Path(folder, source.getName())
        if not (system := _file_system(source)).isFile(source):
            raise FileNotFoundError(f"there is no file {path}")
        system.copyToLocalFile(False, source, _hadoop_path(copy), True)
        yield copy


@contextlib.contextmanager
def delivered(path: FilePath) -> Iterator[FilePath]:
    """Where to write on this machine, so that the file ends up at `path`."""
    if not _is_remote(path):
        yield _local(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        target = _hadoop_path(path)
        if (system := _file_system(target)).isDirectory(target):
            raise IsADirectoryError(f"{path} is a folder")
        yield (written := Path(folder, target.getName()))
        # The older file stays until the new one has arrived whole.
        draft = target.suffix(f".{secrets.token_hex(4)}.tmp")
        system.copyFromLocalFile(_hadoop_path(written), draft)
        system.delete(target, False)
        if not system.rename(draft, target):
            raise OSError(f"the model is at {draft}, which could not be renamed to {path}")


def _is_remote(path: FilePath) -> bool:
    return "://" in os.fspath(path) and urlsplit(os.fspath(path)).scheme not in ("file", "hf")


def _local(path: FilePath) -> FilePath:
    if isinstance(path, str) and path.startswith("file:/"):
        return url2pathname(urlsplit(path).path)
    return path


def _hadoop_path(uri: FilePath) -> Any:
    if is_connect(session := SparkSession.active()):
        raise ValueError(
            f"Spark Connect cannot copy a single file such as {uri}: use a path on this machine, "
            "or a model saved in Spark's way"
        )
    if not _is_remote(uri):
        uri = "file:///" + Path(uri).as_posix().lstrip("/")
    return session._jvm.org.apache.hadoop.fs.Path(os.fspath(uri))


def _file_system(path: Any) -> Any:
    return path.getFileSystem(SparkSession.active()._jsparkSession.sessionState().newHadoopConf())
