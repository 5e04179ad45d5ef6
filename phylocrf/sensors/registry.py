"""Finds every family of features. To add one, put a file that defines a Sensor anywhere in this package."""

from importlib import import_module
from pkgutil import walk_packages

import phylocrf.sensors
from phylocrf.sensors.sensor import FAMILIES, Sensor


def families() -> dict[str, type[Sensor]]:
    for module in walk_packages(phylocrf.sensors.__path__, "phylocrf.sensors."):
        import_module(module.name)
    return dict(sorted(FAMILIES.items()))


def family_of(name: str) -> type[Sensor]:
    """From the name of a sensor, `family` or `family:track`, or from the full name of a feature."""
    return FAMILIES[name.partition(":")[0].partition(".")[0]]
