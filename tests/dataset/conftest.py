from tests.formats.conftest import genome

__all__ = ["genome"]
