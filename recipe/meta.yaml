# From the repository's root, with the channels conda-forge and bioconda: conda build recipe
{% set release = load_file_regex(load_file="../phylocrf/version.py", regex_pattern='__version__ = "(.+)"', from_recipe_dir=True) %}

package:
  name: phylocrf
  version: "{{ release.group(1) }}"

source:
  path: ..

build:
  number: 0
  noarch: python
  script: "{{ PYTHON }} -m pip install . --no-deps --no-build-isolation -vv"
  entry_points:
    - phylocrf = phylocrf.cli:main

requirements:
  host:
    - python >=3.11
    - pip
    - hatchling >=1.27
  run:
    - python >=3.11
    - biopython >=1.84
    - click >=8.2
    - filelock >=3.25
    - jinja2 >=3.1
    - mappy >=2.28
    - matplotlib-base >=3.8
    - msgspec >=0.19
    - numba >=0.61
    - numpy >=2.0
    - pybigtools >=0.3
    - pysam >=0.22
    - python-isal >=1.6.1
    - pyyaml >=6
    - rich >=13
    - scipy >=1.13
    - threadpoolctl >=3.5
    - xopen >=2.1

test:
  imports:
    - phylocrf
  commands:
    - phylocrf --help

about:
  summary: Comparative gene prediction with a phylogenetic conditional random field
  license: MIT
  license_file: LICENSE
