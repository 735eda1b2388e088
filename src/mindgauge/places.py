"""Where mindgauge keeps files outside run folders."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """Downloads and converted models, all of which can be fetched again."""
    return Path(os.environ.get("MINDGAUGE_CACHE") or platformdirs.user_cache_dir("mindgauge"))


def data_dir() -> Path:
    """Results that outlive one run: the audits of judges."""
    return Path(os.environ.get("MINDGAUGE_HOME") or platformdirs.user_data_dir("mindgauge"))
