"""Where a file can be written, and what a signal leaves behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import TICKETS

import fasttext_py
from fasttext_py.formats.atomic import atomic_write, check_writable

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs devices, pipes and signals")

KILLED_WHILE_WRITING = """
import os, sys, threading, time
from fasttext_py.formats.atomic import atomic_write, removing_drafts_on_termination

def write():
    with atomic_write(sys.argv[1]) as stream:
        stream.write(b"newer")
        os.kill(os.getpid(), int(sys.argv[2]))
        time.sleep(60)
"""
IN_A_THREAD = """
with removing_drafts_on_termination():
    (thread := threading.Thread(target=write)).start()
    while thread.is_alive():
        time.sleep(0.01)
"""


@pytest.mark.parametrize(
    ("name", "call"), [("SIGTERM", "write()"), ("SIGHUP", "write()"), ("SIGTERM", IN_A_THREAD)]
)
def test_termination_removes_the_draft(name, call, tmp_path):
    path, number = tmp_path / "model.bin", getattr(signal, name)
    path.write_bytes(b"older")
    reset = f"import signal; signal.signal({int(number)}, signal.SIG_DFL)"
    code = reset + KILLED_WHILE_WRITING + call
    assert (
        subprocess.run([sys.executable, "-c", code, path, str(int(number))]).returncode == -number
    )
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"older"


@pytest.mark.parametrize("handler", [signal.SIG_DFL, print])
def test_saving_leaves_the_programs_handler(handler, tmp_path):
    earlier = signal.signal(signal.SIGTERM, handler)
    with atomic_write(tmp_path / "file"):
        assert (signal.getsignal(signal.SIGTERM) is print) == (handler is print)
    assert signal.signal(signal.SIGTERM, earlier) == handler


@pytest.mark.parametrize("name", ["train", "embed"])
def test_a_model_can_be_thrown_away(name, command):
    command(name, TICKETS, "-o", os.devnull, "--dim", 4)
    assert f"Wrote {os.devnull}" in command.said


@pytest.mark.parametrize("name", ["train", "embed"])
def test_the_name_says_how_a_model_is_compressed(name, command, tmp_path):
    command(name, TICKETS, "-o", tmp_path / "model.zstd", "--dim", 4)
    assert (tmp_path / "model.zstd").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert fasttext_py.load_model(tmp_path / "model.zstd").get_dimension() == 4
    command(name, TICKETS, "-o", tmp_path / "model.bin.zip", status=1)
    assert "as .zip" in command.said and "Read" not in command.said


def test_a_model_can_be_written_to_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_writable(pipe)
    model = fasttext_py.train_supervised(TICKETS, verbose=0)
    model.save_model(tmp_path / "model.bin")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        model.save_model(pipe)
    assert received.result() == (tmp_path / "model.bin").read_bytes()


def test_standard_output_is_added_to(capfdbinary):
    os.write(1, b"earlier ")
    with atomic_write("/dev/stdout") as stream:
        stream.write(b"later")
    assert capfdbinary.readouterr().out == b"earlier later"


def test_an_error_about_another_file_names_that_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), atomic_write(tmp_path / "output"):
        (tmp_path / "absent").read_bytes()
