import cloudpickle
import pytest

from tests.support.jobs import Workbench


@pytest.fixture(autouse=True)
def steps_travel_by_value(request):
    """Otherwise every container would import the test module, and pytest with it."""
    cloudpickle.register_pickle_by_value(request.module)


@pytest.fixture
def bench(fs, folder):
    return Workbench(fs, folder)
