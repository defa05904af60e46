"""`python -m elosim` is the `elosim` command."""

from elosim.cli.main import main

if __name__ == "__main__":
    main()
