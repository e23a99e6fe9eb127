"""Answers a file of any size on all cores, in order and in constant memory."""

import sys
from collections.abc import Callable

from fasttext_py.compute.threads import available_cores, parallel_stream
from fasttext_py.text.files import line_blocks
from fasttext_py.text.spans import Spans


def answer_lines(path: str, answer: Callable[[Spans], bytes]) -> None:
    """Print `answer` for each block of lines as soon as it and all before it are ready."""

    def write(content: bytes) -> None:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()

    parallel_stream(answer, line_blocks(path), write, available_cores())
