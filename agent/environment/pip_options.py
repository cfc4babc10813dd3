"""Prints pip's settings for finding packages on this machine as options of uv, one to a line.

With --without-index the main index is left out, for a list that names its own.
"""
import configparser
import os
import sys

FILES = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
         os.environ.get("PIP_CONFIG_FILE", os.devnull)]
UV_OPTIONS = {"index-url": "--index-url", "extra-index-url": "--extra-index-url",
              "find-links": "--find-links", "trusted-host": "--allow-insecure-host"}


def read_settings() -> "dict[str, str]":
    """Later files win, and the variables over all of them."""
    config = configparser.RawConfigParser(strict=False)
    config.read([os.path.expanduser(path) for path in FILES])
    pairs = [pair for section in ("global", "install") if config.has_section(section)
             for pair in config.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in pairs}


def main() -> None:
    settings = read_settings()
    if "--without-index" in sys.argv or {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & set(os.environ):
        settings.pop("index-url", None)
    for key, option in UV_OPTIONS.items():
        for value in settings.get(key, "").split():
            print(f"{option}={value}")
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        print("--no-index")


if __name__ == "__main__":
    main()
