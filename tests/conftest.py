import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keeps the tests away from the user's stored searches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHLORC_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("CHLORC_QUIET", "1")  # a cold Numba cache would add a note to standard error
        yield
