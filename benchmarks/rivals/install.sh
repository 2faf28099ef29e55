#!/usr/bin/env bash
# Optional: install two other bandit packages, each in an environment of its own, for
# other_packages.py.
# SMPyBandits needs old libraries, and so Python 3.11 or 3.12.
set -euo pipefail
cd "$(dirname "$0")"
"${PYTHON:-python3}" -m venv .venv-smpybandits
.venv-smpybandits/bin/pip install --quiet SMPyBandits==0.9.7 numpy==1.26.4 scipy==1.13.1 \
    pandas==2.2.3 matplotlib==3.8.4 tqdm h5py
"${PYTHON:-python3}" -m venv .venv-pymab
.venv-pymab/bin/pip install --quiet pymab==2.0.1
