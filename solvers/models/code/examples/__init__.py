"""Files for `--python`, which the bundled examples name as example:NAME."""
