"""For the maintainer: the status page, and the commands that diagnose and look after the data."""
