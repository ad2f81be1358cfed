"""Spares the tests most of the seconds that each Python takes to import PyTorch.

A Python that is about to run the engine, the helper or a script of the tests hands its arguments, environment and
standard streams to a server that has imported WARM_PYTHON_MODULES. The server forks, and the fork runs the program.
The first process stays, passes signals on, and ends as the fork does.

The first client starts the server, with a socket in the build folder. It ends when it has been idle for a while. Only
PyTorch and other packages are imported ahead, never Layerscope's own code. With WARM_PYTHON_MODULES empty, Python
starts as usual; a test in which the order of imports matters asks for that with ColdPython.
"""

import contextlib
import fcntl
import gc
import importlib.util
import marshal
import os
import resource
import signal
import socket
import sys
import types
import zlib

TESTS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SOCKETS = os.path.join(os.path.dirname(TESTS), "build/warm_python")
PROGRAMS = ("export_graph.py", "run_engine.py", "torch.distributed.run")
# Libraries read these as they load, so each set of values has a server of its own.
READ_ON_IMPORT = ("OMP_", "MKL_", "LD_", "CUDA_", "PYTORCH_", "HF_", "WARM_PYTHON_")
PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
IDLE_SECONDS = 90


def command_line():
    """What follows Python's own options: a file or "-m" and a module, and then the arguments."""
    with open("/proc/self/cmdline", "rb") as file:
        words = [os.fsdecode(word) for word in file.read().split(b"\0")[1:-1]]
    while words and words[0] in ("-B", "-u"):
        del words[0]
    return words


def imports_torch(words):
    program = next((word for word in words if word != "-m"), "")
    if os.path.abspath(program).startswith(TESTS + "/") and os.path.isfile(program):
        with open(program, "rb") as file:
            return b"\nimport torch\n" in file.read()
    return os.path.basename(program) in PROGRAMS


def connect():
    settings = sorted(item for item in os.environ.items() if item[0].startswith(READ_ON_IMPORT))
    os.makedirs(SOCKETS, 0o700, exist_ok=True)
    folder = os.open(SOCKETS, os.O_RDONLY)
    # By way of the descriptor, since a socket's path may have only 107 bytes.
    address = f"/proc/self/fd/{folder}/{zlib.crc32(ascii([sys.executable, settings]).encode()):x}"
    fcntl.flock(folder, fcntl.LOCK_EX)
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(address):
        start_server(address)
        connection.connect(address)
    os.close(folder)
    return connection


def start_server(address):
    """Its socket is its standard input, so that clients can queue while it imports."""
    with contextlib.suppress(FileNotFoundError):
        os.remove(address)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        streams = [(os.POSIX_SPAWN_DUP2, listener.fileno(), 0)]
        streams += [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        command = [sys.executable, __file__]
        os.posix_spawn(command[0], command, environment, file_actions=streams, setpgroup=0, setsigdef=PASSED_ON)


def hand_over():
    """Returns only if this process has to run its program itself."""
    words = command_line()
    # Tests of a full disk limit the size of files, and a fork would not inherit that.
    if resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY or not imports_torch(words):
        return
    job = (words, dict(os.environ), os.getcwd(), sys.path, sys.dont_write_bytecode, sys.stdout.write_through)
    with connect() as connection, connection.makefile("rb") as answers:
        try:
            socket.send_fds(connection, [b"."], [0, 1, 2])
            connection.sendall(marshal.dumps(job))
            fork = marshal.load(answers)
        except (EOFError, OSError):  # this Python lacks one of the modules, or the server has just ended
            return
        for number in PASSED_ON:
            signal.signal(number, lambda number, _: os.kill(fork, number))
        status = marshal.load(answers)
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def serve():
    """Returns only in a fork, with the client's job and the client's standard streams."""
    listener = socket.socket(fileno=os.dup(0))
    os.chdir("/")
    gc.disable()
    for module in os.environ["WARM_PYTHON_MODULES"].split():
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    listener.settimeout(IDLE_SECONDS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection, _ = listener.accept()  # the timeout ends the server
        if os.fork() == 0:
            break
        connection.close()
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with connection, connection.makefile("rb") as requests:
        streams = socket.recv_fds(connection, 1, 3)[1]
        job = marshal.load(requests)
        os.setsid()
        fork = os.fork()
        for number, stream in enumerate(streams):
            if fork == 0:
                os.dup2(stream, number)
            os.close(stream)
        if fork:
            watch(fork, connection)
    return job


def watch(fork, connection):
    """Tells the client how the fork ends. If the client is killed first, so are the fork and its children."""
    import threading

    def wait():
        connection.sendall(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])))
        os._exit(0)

    try:
        connection.sendall(marshal.dumps(fork))
        threading.Thread(target=wait).start()
        connection.recv(1)
    finally:
        os.killpg(0, signal.SIGKILL)


def run(words, environment, folder, path, writes_no_bytecode, is_unbuffered):
    """Does what the client would have done from the end of its start on."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.dont_write_bytecode = writes_no_bytecode
    sys.stdout.reconfigure(line_buffering=is_unbuffered)
    is_module = words[0] == "-m"
    sys.argv = words[1:] if is_module else words
    # The collector enters a script as the first sitecustomize, and has taken its folder off the client's path.
    sys.path[:] = dict.fromkeys([*environment["PYTHONPATH"].split(os.pathsep), *path])
    sys.modules.pop("sitecustomize", None)
    importlib.import_module("sitecustomize")
    sys.path.insert(0, folder if is_module else os.path.dirname(os.path.realpath(words[0])))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = importlib.util.find_spec(words[1]).origin if is_module else os.path.abspath(words[0])
    with open(main.__file__, "rb") as file:
        code = compile(file.read(), main.__file__, "exec")
    exec(code, vars(main))


if __name__ == "__main__":
    run(*serve())
