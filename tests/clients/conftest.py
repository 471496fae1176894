from functools import partial

import pytest

from tests.clients.readers import build_java_reader, java_reader, python_reader


@pytest.fixture(scope="session")
def java_jars(tmp_path_factory):
    return build_java_reader(tmp_path_factory.mktemp("java"))


@pytest.fixture
def open_java_reader(java_jars):
    return partial(java_reader, java_jars)


@pytest.fixture(params=["python", "java"])
def open_reader(request):
    """Each reader in turn, as a context manager that takes the broker's address and the rules topic."""
    return python_reader if request.param == "python" else request.getfixturevalue("open_java_reader")
