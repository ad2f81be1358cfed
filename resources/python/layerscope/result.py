"""What the calls return. layerscope-cli makes each form of it from the saved run."""

from __future__ import annotations

import os

from .errors import Error

TYPE_CHECKING = False  # a script that is recorded imports this module, so it imports others only when it needs them
if TYPE_CHECKING:
    from typing import Any

    from .programs import Outcome


class Result:
    """A run or a comparison. The keys of its JSON are attributes, such as `flops` and `findings`.

    It prints as the command's table, and draws itself in a notebook.
    """

    def __init__(self, command: list[str], runs: list[bytes | str], outcome: Outcome | None = None) -> None:
        """`command` shows the runs again. Each is the content of a .lsrun file, or a file's path."""
        self._command, self._runs, self._outcome = command, runs, outcome
        self._json: dict[str, Any] | None = None

    @property
    def passed(self) -> bool:
        """False if the values differ, or a limit of `compare` is exceeded."""
        return self._answer().status == 0

    def to_dict(self) -> dict[str, Any]:
        """Returns the result as `--format json` gives it."""
        import json

        if self._json is None:
            self._json = json.loads(self._answer().output)
        return self._json

    def to_pandas(self, by: str | None = None) -> Any:
        """Returns the rows of the CSV as a DataFrame. `by` chooses others, such as "operator" or "epoch"."""
        import importlib
        import io

        try:
            pandas = importlib.import_module("pandas")
        except ModuleNotFoundError:
            raise Error("to_pandas() needs pandas. Install it, or use to_dict() or save('rows.csv').") from None
        text = self._again("--format=csv", *([f"--by={by}"] if by else [])).output
        return pandas.read_csv(io.StringIO(text), converters={"path": str}, keep_default_na=False, na_values=[""])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file whose extension chooses its format: .lsrun, .csv, .json, .html, .md or .txt.

        A .py file gets the code of a tuning.
        """
        path = os.path.abspath(path)
        if path.endswith(".py"):
            if "trials" not in self.to_dict():
                raise Error("Only the result of tune() has code to save.")
            self._again(f"--code={path}", command=["tune"])
        elif path.endswith(".lsrun") and self._command[0] == "compare":
            raise Error("A comparison is no run. Save each of its runs, or save it as .html, .md, .csv or .json.")
        else:
            self._again(f"--save={path}" if path.endswith(".lsrun") else f"--output={path}")

    def show(self) -> None:
        """Opens it in Layerscope's window, and returns."""
        import tempfile

        from . import programs

        # The window reads them after this returns, so they stay.
        programs.open_window(self._files_in(tempfile.mkdtemp(prefix="layerscope-")))

    def _files_in(self, folder: str) -> list[str]:
        paths = []
        for place, run in enumerate(self._runs):
            paths.append(run if isinstance(run, str) else os.path.join(folder, f"run-{place + 1}.lsrun"))
            if isinstance(run, bytes):
                with open(paths[-1], "wb") as file:
                    file.write(run)
        return paths

    def _again(self, *options: str, command: list[str] | None = None) -> Outcome:
        from . import programs

        flags = {option.partition("=")[0] for option in options}
        if {"--format=csv", "--format=json"} & set(options) or any(it.endswith((".csv", ".json")) for it in options):
            flags.add("--depth")  # these have every row
        kept = [word for word in command or self._command if word.partition("=")[0] not in flags]
        with programs.private_folder() as folder:
            outcome = programs.run([*kept, *options, "--", *self._files_in(folder)])
        if outcome.has_failed:
            raise Error(outcome.error())
        return outcome

    def _answer(self) -> Outcome:
        if self._outcome is None:
            self._outcome = self._again("--format=json")
        return self._outcome

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self.to_dict():
            raise AttributeError(f"This result has no '{name}'. It has: {', '.join(self.to_dict())}.")
        return self.to_dict()[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self.to_dict() if self._outcome else ())]

    def __repr__(self) -> str:
        outcome = self._again("--format=table")
        return "\n".join([outcome.output.rstrip(), *(self._outcome or outcome).notes()])

    def _repr_html_(self) -> str | None:
        return self._again("--format=notebook").output
