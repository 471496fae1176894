"""Finds a program on PATH, or installs conda-forge's build of it in the user's cache."""

import asyncio
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def find_program(*names: str, package: str) -> str:
    """The path of the first of `names` on PATH, else of the first name in the conda-forge `package`."""
    for name in names:
        if path := shutil.which(name):
            return path
    return str(conda_package(package) / "bin" / names[0])


def conda_package(package: str, *others: str) -> Path:
    """The folder in which a conda-forge package is installed, with `others` such as "openjdk >=17"."""

    def install(prefix: Path) -> None:
        try:
            asyncio.run(_install([package, *others], prefix))
        except Exception as error:  # rattler's errors share no base class
            raise OSError(
                f"{package} is not on PATH, and installing it from conda-forge failed: {error}. "
                "Install it with your package manager."
            ) from error

    return cached_folder(package, install)


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the user's cache, which `fill` makes once however many processes ask."""
    cache = user_cache_path("stream-miner", ensure_exists=True)
    folder = cache / name
    # A program can be in place before its libraries are, so only this file shows that the install finished.
    whole = folder / ".installed"
    with FileLock(cache / f"{name}.lock"):
        if not whole.exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            whole.touch()
    return folder


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler  # Slow to load, and needed once on a machine.

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=prefix.parent / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)
