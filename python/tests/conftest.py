"""The tests of `wgpu_pooling.torch` are in `with_torch/`, and run with `--torch`, since PyTorch is slow to install."""

from hypothesis import HealthCheck, settings

settings.register_profile("steady", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
settings.load_profile("steady")


def pytest_addoption(parser):
    parser.addoption("--torch", action="store_true", help="also run the tests that need PyTorch")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "with_torch" and not config.getoption("--torch") else None


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("--torch"):
        terminalreporter.write_line("PyTorch's tests didn't run. They need --torch, which `scripts/test --full` gives.")
