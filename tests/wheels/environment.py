"""A user's new Python environment, home and working folder, with the wheels installed by pip."""

import os
import subprocess
from pathlib import Path

SITE_PACKAGES = "import sysconfig; print(sysconfig.get_path('purelib'))"


class Environment:
    def __init__(self, folder: Path, requirement: str) -> None:
        """It borrows the PyTorch that tests/other_pytorch has chosen, and changes nothing there."""
        prefix, self.home = folder / "my environment", folder / "home"
        self.home.mkdir(parents=True)
        self.bin, self.python = prefix / "bin", prefix / "bin/python"
        # It is not activated, so nothing but the wheel can tell the programs which Python is the user's.
        self.variables = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.variables["PYTHONDONTWRITEBYTECODE"] = "1"
        lender = os.environ["LAYERSCOPE_SCRIPT_PYTHON"]
        self.run(lender, "-m", "venv", prefix)
        self.packages = Path(self.run(self.python, "-c", SITE_PACKAGES).strip())
        self.run(self.python, "-m", "pip", "install", "--no-index", "--find-links", os.environ["DIST"], requirement)
        (self.packages / "pytorch.pth").write_text(self.run(lender, "-c", SITE_PACKAGES))

    def start(self, *command: object, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [str(part) for part in command],
            cwd=self.home,
            env={**self.variables, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command: object, **variables: str) -> str:
        """Returns what it printed. It must succeed."""
        with self.start(*command, **variables) as process:
            try:
                output, errors = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == 0, f"{command} ended with status {process.returncode}:\n{output}{errors}"
        return output
