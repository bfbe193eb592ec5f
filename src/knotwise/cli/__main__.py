"""`python -m knotwise.cli`."""

from . import main

main()
