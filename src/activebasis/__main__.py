"""`python -m activebasis` is the command line."""

from activebasis.cli.main import main

if __name__ == "__main__":
    main()
