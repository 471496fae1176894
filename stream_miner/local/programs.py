"""Finds a program on PATH, or installs conda-forge's build of it in the user's cache."""

import asyncio
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def find_program(*names: str, package: str) -> str:
    """The path of the first of `names` on PATH, else of the first name in the conda-forge `package`."""
    for name in names:
        if path := shutil.which(name):
            return path
    cache = user_cache_path("stream-miner", ensure_exists=True)
    prefix = cache / package
    # A program can be in place before its libraries are, so only this mark says that it is whole.
    whole = prefix / ".installed"
    with FileLock(cache / f"{package}.lock"):
        if not whole.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(package, prefix, cache))
            except Exception as error:  # rattler's errors share no base class
                raise OSError(
                    f"{names[0]} is not on PATH, and installing {package} from conda-forge failed: {error}. "
                    "Install it with your package manager."
                ) from error
            whole.touch()
    return str(prefix / "bin" / names[0])


async def _install(package: str, prefix: Path, cache: Path) -> None:
    import rattler  # Slow to load, and needed once on a machine.

    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
